"""Praise, complaints and what has got worse: in the exports, the digest and the pages, on the sample survey."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import corpus, records
from playwright.sync_api import expect

import topicflow
from topicflow.errors import ConfigError
from topicflow.exports.statistics.shifts import find_worsening

SURVEY = Path(__file__).parents[2] / "data" / "survey.csv"
PHONE = "020 7946 0958"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def answers():
    """The survey, with a phone number in every complaint that the app crashes, and an emoji before it."""
    frame = pd.read_csv(SURVEY, keep_default_na=False)
    return frame.assign(text=frame.text.str.replace("app crashes", f"app 😡 crashes on {PHONE}"))


@pytest.fixture(scope="module")
def survey(tmp_path_factory, answers, markup):
    folder = tmp_path_factory.mktemp("survey") / "project"
    project = topicflow.run(answers, folder, model="nmf", topics=12, segment=False, settings={"model.unit": "clause"})
    project.rename(app_topic(project), f"App {markup}")
    return project


def app_topic(project):
    mentions = project.table("mentions", with_text=True)
    return int(mentions.topic[mentions.text.str.contains("app 😡|app keeps|app freezes")].mode()[0])


def mentions_with_columns(project):
    return project.table("mentions").merge(project.documents[["id", "date", "area", "rating"]], on="id")


def copy_of(project, tmp_path):
    return topicflow.load(shutil.copytree(project.path, tmp_path / "project"))


def test_the_planted_rise_is_the_only_thing_that_got_worse(survey):
    table = survey.table("sentiment")
    [worse] = table[table.worse].to_dict("records")
    assert worse["topic"] == app_topic(survey)
    # The rise is dated by the span with the best evidence, which here is the last quarter or third of the answers.
    assert "2025-09-01" <= worse["since"] <= "2025-10-20"
    complaints = mentions_with_columns(survey).query("sentiment == 'negative'")
    n_complaints = ((complaints.topic == worse["topic"]) & (complaints.date >= worse["since"])).sum()
    n_documents = (survey.documents.dropna(subset="topic").date >= worse["since"]).sum()
    assert worse["negative_since"] == pytest.approx(n_complaints / n_documents, abs=1e-4)

    trends = survey.table("trends", period="month")
    assert set(trends.topic[trends.worse]) == {worse["topic"]}
    assert trends.period[trends.worse].min() >= "2025-10"


def test_the_digest_and_the_workbook_open_with_what_got_worse_and_say_it_once(survey, tmp_path):
    project = copy_of(survey, tmp_path)
    complaint = survey.table("sentiment", with_text=True).set_index("topic").complaint[app_topic(survey)]
    project.refresh([{"id": f"late{at}", "date": "2025-12-31", "text": complaint} for at in range(40)])
    assert app_topic(project) in set(project.table("growth").topic)
    assert "## Growing" not in project.digest
    assert not re.search(r"\d{4}-\d\d-\d\d", project.digest)
    # Copies of one text bring a notice that offers this option.
    project.export("workbook", tmp_path / "survey.xlsx", cluster="id")
    first = pd.read_excel(tmp_path / "survey.xlsx", engine="openpyxl").iloc[0]
    assert (first["finding"], first["name"][:4]) == ("Getting worse", "App ")
    assert first["evidence"] in project.digest
    assert "app" in first["quote"]


def test_a_topic_that_is_only_more_talked_of_is_not_worse():
    totals = np.full(12, 200.0)
    steady, doubled = np.full(12, 20.0), np.repeat([20.0, 60.0], [9, 3])
    complaints, praise = np.column_stack([doubled, doubled, steady]), np.column_stack([steady, doubled, doubled])
    assert [bool(shift) for shift in find_worsening(complaints, praise, totals)] == [True, False, False]


def test_every_table_counts_the_documents_that_mention_a_topic(survey):
    mentions = mentions_with_columns(survey)
    complaints = mentions[mentions.sentiment == "negative"]
    table = survey.table("sentiment").set_index("topic").query("mentions > 0")
    assert table.mentions.to_dict() == mentions.topic.value_counts().to_dict()
    assert table.negative[table.negative > 0].to_dict() == complaints.topic.value_counts().to_dict()
    assert table.mentions.sum() > len(survey.documents)
    assert survey.topics.set_index("topic").net[table.index].tolist() == table.net.tolist()

    trends = survey.table("trends").groupby("topic")[["count", "negative", "positive"]].sum().loc[table.index]
    assert trends.to_numpy().tolist() == table[["mentions", "negative", "positive"]].to_numpy().tolist()

    app = app_topic(survey)
    own = complaints[complaints.topic == app]
    by_area = survey.table("trends", by="area", sentiment="negative").query("topic == @app").set_index("group")
    assert by_area["count"].to_dict() == own.area.value_counts().to_dict()
    effects = survey.table("effects", formula="area", sentiment="negative").query("topic == @app")
    assert effects.estimate.tolist() == pytest.approx((by_area.share[1:] - by_area.share["Centre"]).tolist(), abs=2e-4)
    outcomes = survey.table("outcomes", by="rating", sentiment="negative").set_index("topic")
    assert outcomes["mean"][app] == pytest.approx(own.rating.astype(int).mean(), abs=1e-4)
    with pytest.raises(ConfigError, match="negative"):
        survey.table("trends", sentiment="negativ")


def test_an_ignored_topic_takes_no_other_topics_mentions_with_it(survey, tmp_path):
    project = copy_of(survey, tmp_path)
    before = project.table("sentiment").set_index("topic").mentions
    project.ignore(app_topic(survey))
    after = project.table("sentiment").set_index("topic")
    assert after.mentions.to_dict() == before.drop(app_topic(survey)).to_dict()
    assert project.table("trends").groupby("topic")["count"].sum().to_dict() == after.mentions.to_dict()
    assert "No topic has got worse" in project.digest
    project.export("workbook", tmp_path / "survey.xlsx")
    assert pd.read_excel(tmp_path / "survey.xlsx", engine="openpyxl").evidence[0].startswith("No topic has")


def test_what_is_passed_on_has_masked_quotes_or_none(survey, tmp_path):
    quotes = survey.table("sentiment", with_text=True).set_index("topic").loc[app_topic(survey)]
    assert "app" in quotes.complaint
    assert "## Getting worse" in survey.digest
    assert "<img" not in survey.digest.replace("\\<", "")
    survey.export("workbook", tmp_path / "all.xlsx")
    sheets = pd.read_excel(tmp_path / "all.xlsx", sheet_name=None, engine="openpyxl")
    assert sheets["sentiment"].negative.tolist() == survey.table("sentiment").negative.tolist()
    assert sheets["mentions"].text.str.contains("😡 crashes").any()
    page = (survey.path / "report.html").read_text("utf-8")
    assert PHONE not in page + survey.digest + "".join(sheet.to_csv() for sheet in sheets.values())

    project = copy_of(survey, tmp_path)
    project.refresh(
        [{"id": "late", "date": "2025-12-31", "text": "The driver was kind."}], settings={"report.text": False}
    )
    project.export("workbook", tmp_path / "bare.xlsx")
    sheets = pd.read_excel(tmp_path / "bare.xlsx", sheet_name=None, engine="openpyxl")
    page = (project.path / "report.html").read_text("utf-8")
    passed_on = page + project.digest + "".join(sheet.to_csv() for sheet in sheets.values())
    assert "Getting worse" in page
    assert quotes.complaint not in passed_on
    assert quotes.praise not in passed_on


def test_texts_with_no_opinions_show_no_sentiment(tmp_path):
    project = topicflow.run(records(corpus(15)[0]), tmp_path / "project", model="nmf", topics=4, segment=False)
    assert "What do people say?" not in (project.path / "report.html").read_text("utf-8")
    assert "complain" not in project.digest
    assert not {"mentions", "negative", "net"} & set(project.topics)
    assert project.table("sentiment").empty
    with pytest.raises(ConfigError, match="no sentiment"):
        project.table("trends", sentiment="negative")


@pytest.fixture(params=["file", "served"])
def visit(request, browser, survey):
    """Opens a view of the survey's report on a phone. An error, or a run of a name's markup, fails the test."""
    page = browser.new_context(viewport={"width": 390, "height": 780}).new_page()
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    server = topicflow.serve(survey) if request.param == "served" else None

    def open_view(view):
        page.goto((server.url if server else (survey.path / "report.html").as_uri()) + view)
        page.wait_for_selector(f"body[data-drawn] {view.partition('?')[0]}.current")
        return page

    yield open_view
    assert errors == []
    assert page.evaluate("window.hacked ?? document.querySelector('img')") is None
    page.context.close()
    if server:
        server.stop()


@pytest.mark.download
@pytest.mark.slow
def test_a_suggested_code_is_accepted_in_serve(browser, answers, tmp_path):
    some = answers[answers.text.str.contains("shelter") | (answers.index % 8 == 0)]
    project = topicflow.run(some, tmp_path / "project", codebook=SURVEY.with_name("survey-codebook.csv"))
    suggested = next(row for row in project.topics.itertuples() if "shelter" in row.keywords[:3])
    server = topicflow.serve(project)
    page = browser.new_page()
    try:
        page.goto(f"{server.url}#topic-{suggested.topic}")
        view = page.locator(".view.current")
        expect(view.locator(".suggested")).to_be_visible()
        view.get_by_role("button", name="Accept as a code").click()
        with page.expect_event("load"):
            page.locator("dialog").get_by_role("button", name="Accept").click()
        expect(view.locator(".name")).to_have_text(suggested.name.removesuffix(" (suggested)"))
        expect(view.locator(".suggested")).to_have_count(0)
    finally:
        page.close()
        server.stop()


@pytest.mark.slow
def test_from_the_first_screen_to_one_complaint(survey, visit):
    app = app_topic(survey)
    row = survey.table("sentiment").set_index("topic").loc[app]
    mentions = survey.table("mentions", with_text=True)

    page = visit("#topics")
    expect(page.locator("#opinions tbody tr").first).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    figures = page.locator(f"#opinions tr[data-topic='{app}'] .figure")
    expect(figures).to_have_text([str(row.mentions), f"\N{MINUS SIGN}{-100 * row.net:.0f}"])

    page.locator(".headline", has_text="Getting worse").get_by_role("link").click()
    view = page.locator(f"#topic-{app}")
    expect(view.locator(".count")).to_have_text(f"{row.mentions} documents")
    view.get_by_label("Show").select_option(label="Complaints")
    expect(view.locator(".count")).to_have_text(f"{row.negative} documents")
    complaints = mentions[(mentions.topic == app) & (mentions.sentiment == "negative")].set_index("id").text
    items = view.locator(".documents > li")
    for document_id, words in items.evaluate_all(
        "all => all.map(li => [li.dataset.id, li.querySelector('mark').innerText])"
    ):
        assert words == complaints[document_id] or PHONE in complaints[document_id]

    # Its later mentions are in the right place only if the page counts an emoji as one character.
    with_emoji = mentions[mentions.text.str.contains("😡") & mentions.duplicated("id", keep="last")].id.iloc[0]
    own = mentions[mentions.id == with_emoji]
    visit(f"#document?id={with_emoji}")
    expect(page.locator("#document mark").last).to_have_text(own.text.iloc[-1])
    expect(page.locator("#document .mentions a")).to_have_text(own.topic_name.tolist())
