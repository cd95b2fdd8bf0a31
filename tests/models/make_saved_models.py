"""Write a saved model of each kind, with its answers for a few texts, as one zip file.

Run it with the release whose models must keep loading, and with `tests/` on the module path:

    python tests/models/make_saved_models.py tests/fixtures/models-format-1.zip
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from planted import ToyEncoder, corpus
from scripted import ScriptedChat

from topicflow.models import model_class

# Folder -> the model's name and its options.
MODELS = {
    "graph": ("graph", {}),
    "graph-guided": ("graph", {"guides": [{"name": "Football", "words": ["striker"]}]}),
    "lda": ("lda", {}),
    "nmf": ("nmf", {}),
    "senmfk": ("senmfk", {}),
    "s3": ("s3", {}),
    "top2vec": ("top2vec", {}),
    "bertopic": ("bertopic", {}),
    "sstm": ("sstm", {"steps": 30}),
    "topicgpt": ("topicgpt", {"llm": ScriptedChat(), "second_level": True}),
}


def write_models(folder):
    texts = corpus(10)[0]
    probes = [*texts[:4], *corpus(2, seed=1)[0], "The oven and the striker.", "Nothing known here", ""]
    for label, (name, options) in MODELS.items():
        model = model_class(name)(n_topics=4, encoder=ToyEncoder(), languages=["en"], phrases=False, **options)
        model.fit(texts).save(folder / label)
        answers = {
            "texts": probes,
            "predict": model.predict(probes).tolist(),
            "transform": model.transform(probes).tolist(),
            "top_terms": model.top_terms(5),
        }
        (folder / f"{label}.json").write_text(json.dumps(answers), encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_models(Path(scratch))
        shutil.make_archive(sys.argv[1].removesuffix(".zip"), "zip", scratch)
