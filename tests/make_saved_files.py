"""Write saved models, a tagger, a ranker and segmenter weights, with their answers for a few texts, as one zip file.

Run it with the release whose files must keep opening, and with that release's `tests/` on the module path:

    python tests/make_saved_files.py tests/fixtures/saved-COMMIT.zip
"""

import json
import random
import shutil
import sys
import tempfile
from pathlib import Path

from planted import FIRST_FOUR, SUBJECTS, ToyEncoder, corpus, labelled, long_document, sentence
from scripted import ScriptedChat

import topicflow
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


def write_answers(path, **answers):
    path.write_text(json.dumps(answers), encoding="utf-8")


def write_models(folder):
    texts = corpus(10)[0]
    probes = [*texts[:4], *corpus(2, seed=1)[0], "The oven and the striker.", "Nothing known here", ""]
    for label, (name, options) in MODELS.items():
        model = model_class(name)(n_topics=4, encoder=ToyEncoder(), languages=["en"], phrases=False, **options)
        model.fit(texts).save(folder / label)
        write_answers(
            folder / f"{label}.json",
            texts=probes,
            predict=model.predict(probes).tolist(),
            transform=model.transform(probes).tolist(),
            top_terms=model.top_terms(5),
        )


def write_tagger(folder):
    rng = random.Random(0)
    mixes = [rng.sample(FIRST_FOUR, rng.choice([1, 2])) for _ in range(66)]
    rows = [{"text": " ".join(sentence(subject, rng) for subject in mix), "labels": mix} for mix in mixes]
    path = folder / "tagger.safetensors"
    topicflow.train(rows[6:], path, label="labels")
    texts = [row["text"] for row in rows[:6]]
    write_answers(folder / "tagger.json", texts=texts, evidence=topicflow.tag(path, texts).evidence.tolist())


def write_ranker(folder):
    """Train on dialogues in which each subject is answered with the next one."""
    rng = random.Random(0)
    subjects = list(SUBJECTS)
    dialogues = [{"units": [sentence(subjects[(first + step) % 6], rng) for step in range(2)]} for first in range(180)]
    path = folder / "ranker.safetensors"
    topicflow.train(dialogues, path, replies=True, settings={"train.from_scratch": True})
    questions, answers = ([sentence(subject, rng) for subject in subjects] for _ in range(2))
    ranked = topicflow.reply(questions, answers=answers, ranker=path).ranked
    write_answers(folder / "ranker.json", texts=questions, answers=answers, ranked=ranked.tolist())


def write_segmenter(folder):
    path = folder / "segmenter.safetensors"
    topicflow.train(labelled(10), path, settings={"train.steps": 5})
    text, _ = long_document(FIRST_FOUR[:3], seed=99)
    segments = topicflow.segment(text, settings={"segment.weights": path})
    write_answers(
        folder / "segmenter.json",
        text=text,
        starts=[segment["start"] for segment in segments],
        confidences=[segment["confidence"] for segment in segments[1:]],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for write in (write_models, write_tagger, write_ranker, write_segmenter):
            write(Path(scratch))
        for ledger in Path(scratch).glob(".*"):
            ledger.unlink()
        shutil.make_archive(sys.argv[1].removesuffix(".zip"), "zip", scratch)
