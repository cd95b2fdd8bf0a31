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


@pytest.mark.download
@pytest.mark.parametrize(
    ("rules", "users_column", "our_column"),
    [(2, "meta_topic_name", "topic_name"), (1, "topic_name", "assigned_topic_name")],
)
def test_a_users_topic_name_keeps_its_name_in_a_released_project(rules, users_column, our_column):
    rows = records(corpus(10)[0], topic_name="mine")
    project = topicflow.run(rows, topics=4, settings={"input.rules": rules})
    for table in (project.documents, project.assign(rows)):
        assert set(table[users_column]) == {"mine"}
        assert set(table[our_column]) == set(project.topics["name"])
