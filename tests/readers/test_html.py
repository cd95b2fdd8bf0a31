def test_headings_and_paragraphs_are_kept_and_hidden_text_is_not(read_one):
    page = (
        '<meta charset="iso-8859-1"><title>Tab</title><nav>Home</nav><h2>Caf\xe9 <b>news</b></h2><script>x<y</script>'
        "<p>Fish &amp;\n  chips<br>cost<!-- not -->ly.<p hidden>No</p><table><tr><td>a</td><td>b</td></tr></table>"
    )
    document = read_one("a.html", page.encode("latin-1"))
    assert document.text == "## Café news\n\nFish & chips\ncostly.\n\na b"
