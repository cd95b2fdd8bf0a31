"""Synthetic e-mail around a text, in styles and languages whose words no cleaning rule lists."""

import html
import textwrap
from dataclasses import dataclass

SYLLABLES = ["ka", "ren", "mi", "tol", "sa", "vik", "da", "nor", "li", "ber", "to", "mas", "en", "ru", "hel", "jo"]
COMPANIES = ["Lindqvist Logistik", "Orzeł Meble", "Marmara Tekstil", "Pohjola Data", "Sinar Jaya", "Harbour & Finch"]


@dataclass(frozen=True)
class Language:
    """The stock phrases of mail in one language. Braces are filled with a name, an address or a date."""

    greetings: list[str]
    farewells: list[str]
    titles: list[str]
    footers: list[str]
    attribution: str
    headers: list[str]


LANGUAGES = {
    "Swedish": Language(
        ["Hej!", "Hej {first},", "Hejsan,"],
        ["Med vänliga hälsningar", "Mvh", "Tack på förhand,"],
        ["Ekonomichef", "Säljare, region syd"],
        ["Skickat från min telefon", "Tänk på miljön innan du skriver ut detta meddelande."],
        "Den {day} mars 2025 kl. {time} skrev {name} <{address}>:",
        ["Från", "Skickat", "Till", "Ämne"],
    ),
    "Polish": Language(
        ["Dzień dobry,", "Szanowni Państwo,", "Cześć {first}"],
        ["Pozdrawiam", "Z poważaniem,"],
        ["Kierownik działu sprzedaży", "Specjalista ds. kadr"],
        ["Niniejsza wiadomość może zawierać informacje poufne. Jeśli trafiła do Państwa omyłkowo, prosimy ją usunąć."],
        "W dniu {day}.03.2025 o {time}, {name} pisze:",
        ["Od", "Wysłano", "Do", "Temat"],
    ),
    "Turkish": Language(
        ["Merhaba,", "Sayın {name},", "İyi günler"],
        ["Saygılarımla,", "İyi çalışmalar"],
        ["Satış Müdürü", "Muhasebe uzmanı"],
        ["Bu ileti ve ekleri yalnızca alıcısı içindir. Yanlışlıkla aldıysanız lütfen gönderene bildirip siliniz."],
        "{name} <{address}>, {day} Mar 2025 Sal, {time} tarihinde şunu yazdı:",
        ["Kimden", "Gönderildi", "Kime", "Konu"],
    ),
    "Finnish": Language(
        ["Hei,", "Moi {first}!", "Hyvää päivää,"],
        ["Ystävällisin terveisin", "Terveisin,"],
        ["Toimitusjohtaja", "Asiakkuuspäällikkö"],
        ["Lähetetty puhelimestani", "Tämä viesti on luottamuksellinen ja tarkoitettu ainoastaan vastaanottajalle."],
        "ti {day}. maalisk. 2025 klo {time} {name} ({address}) kirjoitti:",
        ["Lähettäjä", "Lähetetty", "Vastaanottaja", "Aihe"],
    ),
    "Korean": Language(
        ["안녕하세요.", "안녕하십니까,"],
        ["감사합니다.", "수고하세요."],
        ["영업팀 과장", "고객지원팀"],
        ["본 메일은 지정된 수신인만을 위한 것이며 무단 배포를 금합니다."],
        "2025년 3월 {day}일 (화) 오전 {time}, {name} <{address}>님이 작성:",
        ["보낸 사람", "보낸 날짜", "받는 사람", "제목"],
    ),
    "English": Language(
        ["Morning folks", "Howdy,", "FAO {name}", "I trust that you are keeping well."],
        ["Ta very much", "Warmly,", "Speak soon"],
        ["Head of Procurement", "Office manager (Tuesdays to Fridays)"],
        [
            "We have moved! Find us on the third floor of Quayside House.\nRegistered in Scotland, number 482113.",
            "Your request was logged by {name} and will be looked at by one of our advisers in due course.",
        ],
        "{name} <{address}> replied at {time} on {day}/03/2025:",
        ["Sender", "Received", "Recipient", "Topic"],
    ),
}
BANNERS = [
    "##- Type your answer above this line -##",
    "CAUTION: external sender. Do not open attachments unless you know that they are safe.",
]


def wrap(text, earlier, rng):
    """Put a text in a letter of a random language and style. `earlier` is another text, which it may quote."""
    language = LANGUAGES[rng.choice(list(LANGUAGES))]
    paragraphs = [_filled(rng.choice(language.greetings), rng), text, _signature(language, rng)]
    if rng.random() < 0.2:
        paragraphs.insert(0, rng.choice(BANNERS))
    if rng.random() < 0.6:
        paragraphs.append(_filled(rng.choice(language.footers), rng))

    style = rng.choice(["plain", "marked reply", "reply with headers", "html"])
    attribution = _filled(language.attribution, rng)
    if style == "marked reply":
        paragraphs.append(f"{attribution}\n{textwrap.indent(textwrap.fill(earlier), '> ')}")
    if style == "reply with headers":
        values = ["{name} <{address}>", "{day}.3.2025 {time}", "{name}", "Re: #{day}"]
        headers = [_filled(f"{label}: {value}", rng) for label, value in zip(language.headers, values, strict=True)]
        paragraphs += ["\n".join(["_" * 32, *headers]), earlier]
    if style == "html":
        blocks = [html.escape(paragraph).replace("\n", "<br>") for paragraph in paragraphs]
        body = "".join(f'<p class="MsoNormal"><span style="font-size:11pt">{block}</span></p>' for block in blocks)
        quote = f'<div>{html.escape(attribution)}</div><blockquote type="cite">{html.escape(earlier)}</blockquote>'
        return f"<html><head><style>p {{margin: 0}}</style></head><body>{body}{quote}</body></html>"
    return "\n\n".join(paragraphs).replace("\n", rng.choice(["\n", "\r\n"]))


def _signature(language, rng):
    lines = [rng.choice(language.farewells), "{name}"]
    if rng.random() < 0.6:
        lines += [
            rng.choice(language.titles),
            rng.choice(COMPANIES),
            f"+46 8 {rng.randrange(10**6, 10**7)} | {{address}}",
        ]
    return _filled("\n".join(lines), rng)


def _filled(phrase, rng):
    """Fill a phrase's braces. Hardly any name occurs twice, so none can be learned."""
    first, last = ("".join(rng.choices(SYLLABLES, k=3)).title() for _ in range(2))
    return phrase.format(
        first=first,
        name=f"{first} {last}",
        address=f"{first}.{last}@example.org".lower(),
        day=rng.randint(1, 28),
        time=f"{rng.randint(8, 17)}:{rng.randint(10, 59)}",
    )
