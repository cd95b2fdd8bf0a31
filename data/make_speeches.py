"""Write `speeches.csv`: synthetic speeches by twelve members of two parties, each on four of six subjects.

The Hill party dwells on defence and the Valley party on health. Energy comes up more as the years go by.
"""

import random
from pathlib import Path

from make_survey import wording
from make_tickets import write_csv

# In a sentence, {a|b} stands for either a or b.
SUBJECTS = {
    "defence": [
        "Our {army|navy|air force} needs {more soldiers|modern weapons|new armour} to deter {an invasion|the enemy}.",
        "{Troops|Marines|Pilots} {guard|patrol|defend} the {frontier|coast} beside our military allies.",
        "Defence spending buys {submarines|missiles|warships|tanks} for the armed forces.",
        "The {generals|veterans|admirals} warn that {war|a missile attack|a blockade} would find our troops unready.",
        "A military {alliance|treaty} and a strong {army|navy} keep the peace.",
    ],
    "health": [
        "Patients wait {weeks|months} for {surgery|a doctor|a hospital bed|cancer treatment}.",
        "{Nurses|Doctors|Surgeons} are leaving our {hospitals|clinics|emergency wards}.",
        "Health insurance should cover {medicines|vaccines|prescriptions|dental care} for all patients.",
        "{Rural|Local|New} clinics {treat|prevent|diagnose} {disease|diabetes|infections} early.",
        "Health care for the {sick|elderly} needs more {nurses|doctors|hospitals}.",
    ],
    "schools": [
        "{Pupils|Children|Students} learn {reading|mathematics|science} best in small classrooms.",
        "Good teachers are leaving our {primary|secondary|village} schools.",
        "{Scholarships|Grants|Lower tuition fees} open {college|university} to more students.",
        "The curriculum and the exams should {reward|test|encourage} {literacy|curiosity|learning}.",
        "Education depends on {teachers|textbooks|libraries} in our {schools|classrooms}.",
    ],
    "taxes": [
        "{Income|Property|Sales} tax {burdens|punishes|squeezes} {taxpayers|savers|small firms}.",
        "The budget deficit {adds to|swells|doubles} the {national|public} debt.",
        "The treasury loses revenue to tax {loopholes|evasion|exemptions}.",
        "A balanced budget {allows|pays for} {lower taxes|tax cuts|tax relief}.",
        "{Borrowing|Interest on the debt|The deficit} will raise {taxes|inflation} for taxpayers.",
    ],
    "energy": [
        "{Wind|Solar|Tidal} power can replace {coal|gas|oil} in our electricity grid.",
        "Carbon emissions from {coal|fossil fuels|power stations} warm the climate.",
        "Renewable energy needs {turbines|solar panels|batteries} and a stronger grid.",
        "Clean electricity {cuts|lowers} {emissions|pollution|fuel imports}.",
        "The climate cannot wait for {clean|renewable|nuclear} energy.",
    ],
    "crime": [
        "The police need more {officers|detectives} to fight {burglary|gangs|violent crime}.",
        "{Courts|Judges|Prosecutors} are slow to bring {criminals|offenders} to trial.",
        "Our prisons {release|hold} {offenders|inmates} who return to crime.",
        "Victims of {robbery|theft|assault} deserve justice from the {police|courts}.",
        "Longer sentences and more arrests {deter|stop} {criminals|gangs|thieves}.",
    ],
}

# Without these, whole sentences would recur so often that cleaning would hide them as boilerplate.
OPENINGS = ["{I|We} {know|believe|say} that", "{And|But|So|Yet} {now|still|here|again}", "{Indeed|However|Moreover},"]
ENDINGS = [".", "{ as we know| as I say| even now| once more| as ever| after all}."]

N_MEMBERS = 12
YEARS = (2004, 2014, 2024)
SUBJECTS_IN_A_SPEECH = 4


def sentence(subject: str, rng: random.Random) -> str:
    """Write a sentence on a subject."""
    claim = wording(SUBJECTS[subject], rng).removesuffix(".")
    return f"{wording(OPENINGS, rng)} {claim[0].lower()}{claim[1:]}{wording(ENDINGS, rng)}"


def speech(party: str, year: int, rng: random.Random) -> str:
    """Write a paragraph on each of some subjects. A favoured one comes up more often, and at greater length."""
    weights = dict.fromkeys(SUBJECTS, 1.0)
    weights["defence" if party == "Hill" else "health"] = 4
    weights["energy"] = 0.4 + (year - YEARS[0]) / 10
    chosen = sorted(SUBJECTS, key=lambda subject: rng.expovariate(weights[subject]))[:SUBJECTS_IN_A_SPEECH]
    rng.shuffle(chosen)
    lengths = {subject: rng.randint(7, 10) + round(2 * weights[subject]) for subject in chosen}
    return "\n\n".join(" ".join(sentence(subject, rng) for _ in range(lengths[subject])) for subject in chosen)


def main() -> None:
    """Write the file beside this script."""
    rng = random.Random(0)
    rows = []
    for year in YEARS:
        for member in range(1, N_MEMBERS + 1):
            party = "Hill" if member % 2 else "Valley"
            day = f"{year}-03-{member:02}"
            rows.append([f"S{len(rows) + 1}", day, f"Member {member}", party, speech(party, year, rng)])
    write_csv(Path(__file__).with_name("speeches.csv"), ["id", "date", "speaker", "party", "text"], rows)


if __name__ == "__main__":
    main()
