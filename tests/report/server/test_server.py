import io
import socket

import httpx2
import openpyxl
import pytest
from planted import SUBJECTS, corpus, records

import topicflow

pytestmark = pytest.mark.download

READING_PATHS = ["/", "/api/version", "/api/documents", "/api/document?id=r0", "/api/sheet", "/nothing"]


def listed(client, **query):
    answer = client.get("/api/documents", params={"limit": 200} | query)
    assert answer.status_code == 200, answer.text
    return answer.json()


def ids(client, **query):
    return [item["id"] for item in listed(client, **query)["items"]]


def edit(client, version=1, **arguments):
    return client.post("/api/edit", params={"version": version}, json=arguments)


def page(client):
    return client.get("/", params={"token": client.server.token})


def test_every_request_needs_the_token(copy, connect):
    client = connect(copy)
    for header in ["", "Bearer wrong", f"Bearer {connect(copy).server.token}"]:
        headers = {"Authorization": header}
        assert {client.get(path, headers=headers).status_code for path in READING_PATHS} == {401}
        assert client.post("/api/edit?version=1", json={"ignore": [0]}, headers=headers).status_code == 401
    assert client.get("/?token=é").status_code == 401
    assert page(client).status_code == 200
    assert topicflow.load(copy.path).info["version"] == 1


def test_open_gives_the_browser_a_ticket_that_works_once(original, cli, monkeypatch):
    answers = []

    def browse(address):
        with httpx2.Client(trust_env=False, follow_redirects=True, timeout=120) as browser:
            answers.extend([address, browser.get(address), browser.get(address)])

    monkeypatch.setattr("webbrowser.open", browse)
    monkeypatch.setattr("topicflow.report.server.Server.wait", lambda server: None)
    printed = cli("serve", original.path, "--open", "--read-only").out.strip()
    address, first, second = answers
    assert printed.partition("token=")[2] not in address
    assert (first.status_code, str(first.url), second.status_code) == (200, printed, 401)


def test_a_ticket_that_nobody_took_expires(original, connect, monkeypatch):
    monkeypatch.setattr("topicflow.report.server.app._TICKET_SECONDS", 0)
    client = connect(original)
    assert client.get(client.server.one_time_url()).status_code == 401


def test_another_host_or_origin_is_refused_even_with_the_token(original, connect):
    client = connect(original)
    own = f"localhost:{client.server.port}"
    assert client.get("/api/version", headers={"Host": own, "Origin": f"http://{own}"}).status_code == 200
    for host in ["example.invalid", "localhost.example.invalid"]:
        assert client.get("/api/version", headers={"Host": host}).status_code == 403
    for origin in ["http://example.invalid", "null", "http://127.0.0.1"]:
        assert client.get("/api/version", headers={"Origin": origin}).status_code == 403


def test_a_browser_may_store_nothing_and_run_only_the_page_s_own_scripts(original, connect):
    client = connect(original)
    assert client.get("/api/document?id=r0").headers["cache-control"] == "no-store"
    headers = page(client).headers
    assert headers["cache-control"] == "no-store"
    assert "default-src 'none'; script-src 'sha256-" in headers["content-security-policy"]
    assert "set-cookie" not in headers


def test_a_port_that_is_taken_is_named(original, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("serve", original.path, "--port", taken.getsockname()[1])
    assert outcome.status == 2
    assert "Cannot listen on port" in outcome.err


def test_the_pages_of_a_topic_hold_all_its_documents_best_first(original, connect):
    client = connect(original)
    expected = original.documents.query("topic == 1")
    items = []
    for offset in range(0, len(expected), 20):
        items.extend(listed(client, topic=1, offset=offset, limit=20)["items"])
    assert sorted(item["id"] for item in items) == sorted(expected.id)
    assert [item["score"] for item in items] == sorted(expected.score, reverse=True)
    assert listed(client, limit=0)["topicCounts"] == {str(row.topic): row.size for row in original.topics.itertuples()}


def test_filters_combine_and_orders_put_blanks_last(original, connect, markup):
    client = connect(original)
    days = {"from": "2024-01-02", "to": "2024-01-03"}
    assert ids(client, **days, column="desk", value=markup, sort="oldest") == ["r6", "r9", "r12", "r15"]
    assert ids(client, sort="up:minutes")[:12] == [f"r{number}" for number in range(12)]
    assert ids(client, sort="down:minutes")[0] == "r179"
    assert set(ids(client, sort="newest")[-4:]) == {"markup", "phone", "long", "wordless"}
    assert set(ids(client, fit="unclear")) == set(original.documents.query("not confident").id)


@pytest.mark.parametrize("query", [{"sort": "up:nothing"}, {"sort": "odd"}, {"from": "soon"}, {"limit": 10**6}])
def test_a_bad_query_gets_a_message(original, connect, query):
    answer = connect(original).get("/api/documents", params=query)
    assert answer.status_code == 400
    assert any(word in answer.text for word in ["nothing", "odd", "from", "limit"])


def test_words_and_meaning_are_searched_in_every_document(original, connect, rows):
    client = connect(original)
    assert set(ids(client, search="Telescopes")) == {row["id"] for row in rows if "telescope" in row["text"]}
    assert ids(client, search="r17") == ["r17"]
    (deep,) = [item for item in listed(client, search="nebula")["items"] if item["id"] == "long"]
    assert deep["passage"]["start"] > 1000
    assert "nebula" in deep["text"]

    assert not ids(client, search="soccer")
    nearest = listed(client, search="soccer", mode="meaning", limit=10)["items"]
    assert len(nearest) == 10
    assert all(any(word in item["text"] for word in SUBJECTS["football"].split()) for item in nearest)


def test_a_document_comes_whole_with_its_segments(original, connect, rows):
    client = connect(original)
    document = client.get("/api/document?id=long").json()
    assert document["text"] == rows[-2]["text"]
    segments = original.segments.query("id == 'long'")
    assert [(part["start"], part["topic"]) for part in document["segments"]] == list(
        zip(segments.start, segments.topic, strict=True)
    )
    assert client.get("/api/document?id=nothing").json() is None


def test_a_read_only_server_changes_nothing(copy, connect):
    client = connect(copy, read_only=True)
    assert edit(client, ignore=[0]).status_code == 403
    assert client.post("/api/upload?version=1&name=a.csv", content=b"id,topic\nr0,1\n").status_code == 403
    assert topicflow.load(copy.path).info["version"] == 1


def test_an_edit_is_refused_if_it_is_stale_or_cannot_be_undone_or_names_a_path(copy, connect):
    client = connect(copy)
    assert edit(client, forget=["r0"]).status_code == 400
    assert edit(client, from_file=str(copy.path / "topics.csv")).status_code == 400
    assert edit(client, rename={"0": "First"}).json()["version"] == 2
    assert edit(client, rename={"0": "Second"}).status_code == 409
    with copy._folder.locked():
        assert "locked" in edit(client, 2, rename={"0": "Second"}).text
    assert topicflow.load(copy.path).topics.name[0] == "First"


def test_a_sheet_goes_out_and_its_conflicts_come_back_under_its_own_name(original, connect):
    client = connect(original)
    sheet = openpyxl.load_workbook(io.BytesIO(client.get("/api/sheet").content)).active
    assert sheet.max_row == len(original.documents) + 1
    answer = client.post("/api/upload?version=1&dry_run=true&name=mine.csv", content=b"id,topic\nr0,99\n")
    assert answer.status_code == 400
    assert answer.text.startswith("mine.csv")


def test_it_follows_a_refresh_and_an_erasure_and_keeps_no_file(copy, connect):
    files = set(copy.path.rglob("*"))
    client = connect(copy)
    assert ids(client, search="zamboni") == ["phone"]
    assert "phone" in ids(client, search="telephone the doctor", mode="meaning")
    assert set(copy.path.rglob("*")) == files

    copy.refresh([{"id": "r0", "text": "A soup of zucchini and garlic."}, *records(corpus(1)[0], "new")], date="")
    assert ids(client, search="zucchini") == ids(client, search="r0") == ["r0"]
    copy.edit(forget="phone")
    assert not ids(client, search="zamboni")
    assert "phone" not in ids(client, search="telephone the doctor", mode="meaning")
    assert client.get("/api/document?id=phone").json() is None
    assert "zamboni" not in page(client).text


def test_masked_data_is_neither_shown_nor_found(copy, connect):
    client = connect(copy)
    assert ids(client, search="7946") == ["phone"]
    copy.refresh(records(corpus(1)[0], "new", date="2024-01-20"), settings={"clean.mask": True})
    assert not ids(client, search="7946")
    assert "••• •••• ••••" in client.get("/api/document?id=phone").json()["text"]
    assert "7946" not in str(listed(client, search="zamboni"))


def test_a_report_without_text_gives_none_away(copy, connect):
    copy.refresh(records(corpus(1)[0], "new", date="2024-01-20"), settings={"report.text": False})
    client = connect(copy)
    answers = [page(client), client.get("/api/documents?limit=200"), client.get("/api/document?id=phone")]
    for answer in answers:
        assert "about the referee" not in answer.text
        assert "private remark" not in answer.text
    assert not ids(client, search="zamboni")
    assert not ids(client, search="soccer", mode="meaning")
    assert client.get("/api/documents?column=remark&value=x").status_code == 400
    assert client.get("/api/sheet").status_code == 403
    assert listed(client, column="desk", value="west")["total"] == 120


def test_long_documents_are_listed_under_each_of_their_topics(of_passages, connect):
    client = connect(of_passages)
    for topic, segments in of_passages.segments.groupby("topic"):
        items = listed(client, topic=topic)["items"]
        assert {item["id"] for item in items} == set(segments.id)
        quoted = {(item["id"], item["passage"]["start"]) for item in items}
        assert quoted <= set(zip(segments.id, segments.start, strict=True))
