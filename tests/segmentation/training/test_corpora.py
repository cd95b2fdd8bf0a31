from topicflow.segmentation.training.corpora import sections_by_heading
from topicflow.text.analyzer import Analyzer


def test_only_main_headings_are_boundaries_and_none_is_left_in_the_text():
    body = "This sentence is long enough to be prose. " * 3
    text = f"# Title\n\n## One\n{body}\n### Detail\n{body}\n```\n## not a heading\n```\n## Two\n{body}"
    sections = sections_by_heading(text, Analyzer())
    assert [len(section) for section in sections] == [6, 3]
    assert len({*sections[0], *sections[1]}) == 1
