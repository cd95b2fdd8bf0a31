"""Tables and figures for a paper."""

import re
import shutil
import subprocess
from types import SimpleNamespace
from xml.etree import ElementTree

import docx
import pytest
from markdown_it import MarkdownIt
from pdfminer.high_level import extract_text
from planted import corpus, records
from scipy import stats

import topicflow
from topicflow.exports.paper import layouts

NAME = r"[50%] $x_1$ & <b>|\input{a} ~^#"


@pytest.fixture(scope="module")
def study():
    """Four subjects of 40, 20, 20 and 20 texts. Only the first party speaks of the first."""
    texts = corpus(40, ["cooking"])[0] + corpus(20, ["football", "banking", "music"])[0]
    rows = records(texts)
    for number, row in enumerate(rows):
        row |= {"party": "A" if number < 50 else "B", "region": f"r{number // 10}"}
    project = topicflow.run(rows, model="nmf", topics=4, segment=False)
    project.edit(rename={0: NAME, 1: "Ask ann@example.com"})
    return project


def test_prevalence_has_wilsons_interval_and_clusters_widen_it(study):
    first = study.table("prevalence").iloc[0]
    expected = stats.binomtest(40, 100).proportion_ci(method="wilson")
    assert (first.share, first.low, first.high) == pytest.approx((0.4, *expected), abs=1e-4)
    clustered = study.table("prevalence", cluster="region").iloc[0]
    assert clustered.low < 0.2 < 0.7 < clustered.high


def test_the_topics_table_reads_the_same_in_markdown_and_word(study, tmp_path):
    study.export("topics", tmp_path / "t.md")
    study.export("topics", tmp_path / "t.docx")
    page = MarkdownIt("gfm-like", {"linkify": False}).render((tmp_path / "t.md").read_text("utf-8"))
    rows = [[cell.text for cell in row] for row in ElementTree.fromstring(f"<p>{page}</p>").iter("tr")]
    assert rows == [[cell.text for cell in row.cells] for row in docx.Document(tmp_path / "t.docx").tables[0].rows]
    keywords, frex = study.topics.keywords[0][:7], study.table("frex").term[:7]
    assert rows[1] == ["0", NAME, ", ".join(keywords), ", ".join(frex), "40.0", "[30.9, 49.8]"]
    assert "example.com" not in page


def test_the_topics_table_does_not_repeat_a_phrases_words():
    frex = ["wage", "minimum wage", "inflation", "Minimum"]
    tables = {
        "topics": [{"topic": 0, "keywords": ["jobs"]}],
        "frex": [{"topic": 0, "term": term} for term in frex],
        "prevalence": [{"topic": 0, "name": "Pay", "share": 1, "low": 1, "high": 1, "count": 9, "cluster": None}],
    }
    manifest = SimpleNamespace(resolved=SimpleNamespace(unit="document"))
    assert layouts.topics(tables.get, manifest).rows[0][3] == "minimum wage, inflation"


def test_latex_escapes_users_text_and_compiles(study, tmp_path):
    study.export("topics", tmp_path / "topics.tex")
    study.export("effects", tmp_path / "effects.tex", formula="party")
    assert r"{[}50\%{]} \$x\_1\$ \& " in (tmp_path / "topics.tex").read_text("utf-8")
    if not shutil.which("pdflatex"):
        pytest.skip("needs LaTeX")
    body = r"\usepackage{array, booktabs, longtable}\begin{document}\input{topics}\input{effects}\end{document}"
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}" + body)
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, check=True, capture_output=True)
    assert re.search(r"\\input\{a\}.*−80\.0", extract_text(tmp_path / "paper.pdf"), re.DOTALL)


@pytest.mark.parametrize("name", ["keywords", "similarity", "prevalence", "effects"])
def test_a_figure_has_the_masked_names_as_text(study, tmp_path, name):
    options = {"formula": "party"} if name == "effects" else {}
    study.export(name, tmp_path / "f.svg", topics=[0, 1, 2], **options)
    shown = " ".join(" ".join(ElementTree.parse(tmp_path / "f.svg").getroot().itertext()).split())
    assert "$x_1$ & <b>" in shown
    assert "Ask" in shown
    assert "example.com" not in shown
    assert study.topics.name[3] not in shown


def test_a_pdf_repeats_itself_and_never_loses_a_character(study, tmp_path):
    for name in ("a.pdf", "b.pdf"):
        study.export("effects", tmp_path / name, formula="party")
    assert (tmp_path / "a.pdf").read_bytes() == (tmp_path / "b.pdf").read_bytes()
    assert "party: B vs A" in extract_text(tmp_path / "a.pdf")

    # No font has this character, which is for private use.
    copy = topicflow.load(shutil.copytree(study.path, tmp_path / "copy"))
    copy.rename(2, "Rare \U0010fff0")
    with pytest.raises(topicflow.ConfigError, match="no font"):
        copy.export("prevalence", tmp_path / "c.pdf")
    copy.export("prevalence", tmp_path / "c.svg")
    assert "Rare \U0010fff0" in (tmp_path / "c.svg").read_text("utf-8")


def test_similarity_is_highest_between_the_halves_of_one_subject(study, tmp_path):
    project = topicflow.load(shutil.copytree(study.path, tmp_path / "copy"))
    project.split(0, 2)
    pairs = project.table("similarity").query("topic < other_topic")
    assert pairs.nlargest(1, "similarity")[["topic", "other_topic"]].values.tolist() == [[0, 4]]


def test_the_methods_describe_the_formula_that_is_given(study, cli):
    said = cli("export", study.path, "methods", "--formula", "party", "--cluster", "region").out
    assert "regressed on party by least squares, over 100 documents. Standard errors are clustered by region" in said
    assert "widened for clustering by region (10 clusters; " in said
    assert "regressed" not in study.methods
    assert cli("export", study.path, "methods", "--formula", "partie").status == 2
