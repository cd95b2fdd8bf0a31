import pytest


@pytest.mark.download
def test_metadata_is_kept_and_renamed_only_if_it_collides(awkward_project):
    first = awkward_project.documents.iloc[0]
    assert first["note"] == "=SUM(1,2)"
    assert first["meta_Topic"] == "desk"
