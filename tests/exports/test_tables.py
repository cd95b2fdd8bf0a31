import pytest
from planted import corpus, records

import topicflow


@pytest.mark.download
def test_metadata_is_kept_and_renamed_only_if_it_collides(awkward_project):
    first = awkward_project.documents.iloc[0]
    assert first["note"] == "=SUM(1,2)"
    assert first["meta_Topic"] == "desk"


@pytest.mark.download
@pytest.mark.parametrize("table", ["documents", "segments", "shares"])
def test_every_table_of_documents_names_the_topic(full_project, table):
    rows = full_project.table(table)
    names = full_project.topics.set_index("topic")["name"]
    assert rows["topic_name"].tolist() == names[rows["topic"]].tolist()


def test_a_users_topic_name_column_gains_a_prefix():
    rows = records(corpus(10)[0], topic_name="mine")
    project = topicflow.run(rows, topics=4, model="nmf", segment=False)
    for table in (project.documents, project.assign(rows)):
        assert set(table["meta_topic_name"]) == {"mine"}
        assert set(table["topic_name"]) == set(project.topics["name"])
