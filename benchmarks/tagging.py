"""The tagger beside a TF-IDF linear SVM.

    python benchmarks/tagging.py FILE... [--labels 20]

Each FILE is JSON Lines with `text` and a list `labels`. Its `split` (train or test) is used if it has one; otherwise
the earlier 70% by `date` are trained on. Only the labels commonest in training count, and every row is kept.
"""

import argparse
import tempfile
import time
from collections import Counter
from itertools import chain
from pathlib import Path

from corpora import corpora, print_table, read
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

import topicflow


def train_and_test(records):
    """Divide the records by their `split`, or else by date."""
    if "split" in records[0]:
        train = [record for record in records if record["split"] == "train"]
        test = [record for record in records if record["split"] == "test"]
        return train, test
    by_date = sorted(records, key=lambda record: record["date"])
    n_train = len(records) * 7 // 10
    return by_date[:n_train], by_date[n_train:]


def commonest_labels(records, count):
    """The set of the `count` labels that most records have."""
    frequencies = Counter(chain.from_iterable(record["labels"] for record in records))
    return {label for label, _ in frequencies.most_common(count)}


def with_only_labels(records, kept):
    """Each record's text, and those of its labels that are in `kept`."""
    reduced = []
    for record in records:
        labels = [label for label in record["labels"] if label in kept]
        reduced.append({"text": record["text"], "labels": labels})
    return reduced


def predict_with_tagger(train, texts, binarizer):
    """Train topicflow's tagger, and give its labels for the texts, of shape (texts, labels)."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "tagger.safetensors")
        topicflow.train(train, path, label="labels")
        tagged = topicflow.tag(path, [{"text": text} for text in texts])
    return binarizer.transform(tagged.labels)


def predict_with_svm(train, texts, binarizer):
    """Train a one-vs-rest SVM, and give its labels for the texts, of shape (texts, labels)."""
    # Without balanced classes it gives rare labels too seldom to be a fair peer.
    classifier = OneVsRestClassifier(LinearSVC(class_weight="balanced"))
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True), classifier)
    truth = binarizer.transform([record["labels"] for record in train])
    model.fit([record["text"] for record in train], truth)
    return model.predict(texts)


SYSTEMS = {"tagger": predict_with_tagger, "svm": predict_with_svm}


def score_systems(records, n_labels):
    """Yield each system's figures on one corpus."""
    train, test = train_and_test(records)
    kept = commonest_labels(train, n_labels)
    train = with_only_labels(train, kept)
    test = with_only_labels(test, kept)
    binarizer = MultiLabelBinarizer().fit(record["labels"] for record in train)
    truth = binarizer.transform(record["labels"] for record in test)
    for name, predict in SYSTEMS.items():
        started = time.perf_counter()
        predicted = predict(train, [record["text"] for record in test], binarizer)
        seconds = round(time.perf_counter() - started)
        macro_f1 = f1_score(truth, predicted, average="macro", zero_division=0)
        micro_f1 = f1_score(truth, predicted, average="micro", zero_division=0)
        yield [len(train), len(test), len(kept), name, macro_f1, micro_f1, seconds]


def main():
    """Print a row for each corpus and system."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--labels", type=int, default=20)
    arguments = parser.parse_args()

    rows = []
    for name, path in corpora(arguments.files).items():
        for figures in score_systems(read(path), arguments.labels):
            rows.append([name, *figures])
    print_table(["Corpus", "Trained on", "Tested on", "Labels", "System", "Macro F1", "Micro F1", "Seconds"], rows)


if __name__ == "__main__":
    main()
