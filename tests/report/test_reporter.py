"""What the report holds, and the notebook's summary and plots."""

import pytest
from planted import FIRST_FOUR, long_document, records

from topicflow import ConfigError

pytestmark = pytest.mark.download


def test_markup_stays_text_in_the_report(awkward_project):
    page = (awkward_project.path / "report.html").read_text("utf-8")
    assert "<script>alert(1)</script>" not in page
    assert r"\u003cscript>alert(1)" in page


def test_text_can_be_left_out(project):
    project.refresh(records([long_document(FIRST_FOUR)[0]], "long"), settings={"report.text": False})
    page = (project.path / "report.html").read_text("utf-8")
    for text in project.table("segments", with_text=True).text:
        assert text[:30] not in page
    assert '["r0",' in page
    assert '"long0"' not in page


@pytest.mark.slow
def test_a_notebook_gets_a_summary(full_project, markup):
    summary = full_project._repr_html_()
    assert "5 topics in 151 documents" in summary
    assert markup not in summary


@pytest.mark.slow
def test_each_plot_takes_one_call(full_project, markup):
    plot = full_project.plot
    assert sum(plot("topics").data[0].x) == 151
    assert len(plot("map").data[0].x) == 151
    assert [trace.meta for trace in plot("trends", topics=[4]).data if trace.visible] == [4, 4]
    assert len(plot("breakdown", by=f"desk {markup}").data[0].z) == 5
    assert len(plot("document", id=f"{markup}120").data[0].x) >= 4
    assert sum(plot("hierarchy").data[0].values) == pytest.approx(151)
    with pytest.raises(ConfigError, match="Did you mean map"):
        plot("maps")
