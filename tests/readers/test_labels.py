from topicflow.readers.document import Document
from topicflow.readers.labels import label_lists


def test_labels_that_differ_in_case_or_spacing_are_one(caplog):
    cells = ["App", "app;App", "App;Late  card", "late card", "late card"]
    documents = [Document("", "", meta={"tags": cell}) for cell in cells]
    assert label_lists(documents, "tags", ";") == [["App"], ["App"], ["App", "late card"], ["late card"], ["late card"]]
    assert "'app' is read as 'App'" in caplog.text
