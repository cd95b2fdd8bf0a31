"""Every kind of library call works in a forked worker, after the parent has made it on several threads."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from tiny_models import save_encoder

from topicflow import ConfigError
from topicflow.support import forking

PROGRAM = """
import multiprocessing, sys
import numpy as np, torch, topicflow
from planted import corpus, long_document, records
from sklearn.cluster import KMeans

texts = corpus(10)[0]
long_text = long_document(["cooking", "football"], 30)[0]
project = topicflow.run(records([*texts, long_text]), sys.argv[2], encoder=sys.argv[1])

def calls(_):
    return [
        float((torch.ones(300, 1000) + 1).sum()),
        KMeans(2, n_init=1, random_state=0).fit(np.arange(4000.0).reshape(-1, 2)).labels_.sum(),
        repr(topicflow.segment(long_text, encoder=sys.argv[1])),
        project.assign([long_text]).topic.tolist(),
        project.search("oven").topic.tolist(),
        topicflow.run(records(texts), encoder=sys.argv[1]).documents.topic.tolist(),
    ]

in_parent = calls(None)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map_async(calls, [None]).get(timeout=120) == [in_parent]
    sent = pool.apply_async(project.assign, [[long_text]]).get(timeout=120)
    assert sent.topic.tolist() == in_parent[3]
assert torch.get_num_threads() == 2
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_gets_the_answers_of_its_parent(tmp_path):
    save_encoder(tmp_path / "encoder")
    search_path = os.pathsep.join([str(Path(__file__).parents[1]), str(Path(__file__).parents[2])])
    environment = os.environ | {"OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "2", "PYTHONPATH": search_path}
    environment.pop("TOKENIZERS_PARALLELISM", None)
    command = [sys.executable, "-c", PROGRAM, tmp_path / "encoder", tmp_path / "project"]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only GNU's OpenMP has the fault")
def test_numba_is_refused_only_where_it_would_kill_the_worker(monkeypatch):
    numba = SimpleNamespace(threading_layer=lambda: "omp")
    monkeypatch.setitem(sys.modules, "numba", numba)
    monkeypatch.setattr(forking, "_numba_processes", set())
    forking.check_numba_can_run("UMAP")
    forking.check_numba_can_run("UMAP")
    monkeypatch.setattr(os, "getppid", os.getpid)
    with pytest.raises(ConfigError, match="spawn"):
        forking.check_numba_can_run("UMAP")
    numba.threading_layer = lambda: "workqueue"
    forking.check_numba_can_run("UMAP")
