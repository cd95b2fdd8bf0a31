"""The tagger beside a TF-IDF linear SVM.

    python benchmarks/tagging.py FILE... [--labels 20]

Each FILE is JSON Lines with `text` and a list `labels`. Its `split` (train or test) is used if it has one; otherwise
the earlier 70% by `date` are trained on. Only the labels commonest in training count, and every row is kept.
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

from corpora import corpora, print_table, read
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

import topicflow


def split(records, n_labels):
    if "split" in records[0]:
        parts = [[record for record in records if record["split"] == name] for name in ("train", "test")]
    else:
        records, cut = sorted(records, key=lambda record: record["date"]), len(records) * 7 // 10
        parts = records[:cut], records[cut:]
    kept = dict(Counter(label for record in parts[0] for label in record["labels"]).most_common(n_labels))
    return [[{"text": r["text"], "labels": [x for x in r["labels"] if x in kept]} for r in part] for part in parts]


def tagger(train, texts, scheme):
    with tempfile.TemporaryDirectory() as scratch:
        topicflow.train(train, path := Path(scratch, "tagger.safetensors"), label="labels")
        return scheme.transform(topicflow.tag(path, [{"text": text} for text in texts]).labels)


def svm(train, texts, scheme):
    """Balanced classes, since the plain setting gives rare labels too seldom to be a fair peer."""
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True), OneVsRestClassifier(LinearSVC(class_weight="balanced")))
    return model.fit([r["text"] for r in train], scheme.transform([r["labels"] for r in train])).predict(texts)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--labels", type=int, default=20)
    arguments, rows = parser.parse_args(), []
    for name, path in corpora(arguments.files).items():
        train, test = split(read(path), arguments.labels)
        scheme = MultiLabelBinarizer().fit(record["labels"] for record in train)
        truth = scheme.transform(record["labels"] for record in test)
        for system in tagger, svm:
            started, found = time.perf_counter(), system(train, [record["text"] for record in test], scheme)
            scores = [f1_score(truth, found, average=kind, zero_division=0) for kind in ("macro", "micro")]
            sizes = [len(train), len(test), len(scheme.classes_)]
            rows.append([name, *sizes, system.__name__, *scores, round(time.perf_counter() - started)])
    print_table(["Corpus", "Trained on", "Tested on", "Labels", "System", "Macro F1", "Micro F1", "Seconds"], rows)


if __name__ == "__main__":
    main()
