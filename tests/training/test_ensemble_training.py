"""The scripts in `training/` still work with the package."""

import pytest
from planted import labelled, write_jsonl

from topicflow import InputError
from training import ensemble, transfer


@pytest.mark.download
def test_an_ensemble_is_trained_on_several_corpora_and_carries_over(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(ensemble, "_COMBINER_STEPS", 10)
    documents = labelled(20)
    paths = [str(tmp_path / f"kind{number}.jsonl") for number in range(4)]
    for number in range(4):
        write_jsonl(tmp_path / f"kind{number}.jsonl", documents[number::4])
    weights = str(tmp_path / "a.safetensors")
    with pytest.raises(InputError, match="at least 4"):
        ensemble.main([*paths[:3], "-o", weights])

    ensemble.main([*paths, "-o", weights, "--steps", "5"])
    assert "| kind3 | 1 | trained |" in capsys.readouterr().out
    transfer.main([str(tmp_path), "--weights", weights])
    never_cut, _, with_ensemble = map(float, capsys.readouterr().out.splitlines()[-1].split("|")[2:5])
    assert with_ensemble < never_cut / 2
