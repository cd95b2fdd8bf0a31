import pytest


def test_headings_and_paragraphs_are_kept_and_hidden_text_is_not(read_one):
    page = (
        '<meta charset="iso-8859-1"><title>Tab</title><nav>Home</nav><h2>Caf\xe9 <b>news</b></h2><script>x<y</script>'
        "<p>Fish &amp;\n  chips<br>cost<!-- not -->ly.<p hidden>No</p><table><tr><td>a</td><td>b</td></tr></table>"
    )
    document = read_one("a.html", page.encode("latin-1"))
    assert document.text == "## Café news\n\nFish & chips\ncostly.\n\na b"


PAGE = """<h1>Guide</h1><pre><code>if ready:\n    <b>send</b>()\n\n# ```done</code></pre>After.
<ol><li>First<ul><li>Inner</li></ul></li><li><p>Second</p><p>More</p></li><li hidden>No</li></ol>
<table><caption>Prices</caption><tr><th>Plan<th>Cost<tr><td>A|B<td><p>5</p><p>euros</p></table>"""


def test_code_lists_and_tables_become_markdown(read_one):
    assert read_one("a.html", PAGE.encode()).text.split("\n\n") == [
        "# Guide",
        "````\nif ready:\n    send()",
        "# ```done\n````",
        "After.",
        "1. First",
        "   - Inner",
        "2. Second",
        "   More",
        "Prices",
        "| Plan | Cost |\n|---|---|\n| A\\|B | 5 euros |",
    ]


@pytest.mark.parametrize("odd_row", ["<tr><td><h2>Kept</h2><td>d", "<tr>Kept<td>c<td>d", "<tr><td><table><tr><td>Kept"])
def test_a_table_that_lays_out_a_page_stays_paragraphs(read_one, odd_row):
    text = read_one("a.html", f"<table><tr><td>a<td>b</tr>{odd_row}</table>".encode()).text
    assert "Kept" in text
    assert "|" not in text
