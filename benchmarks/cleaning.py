"""What cleaning recovers from wrapped text, and what it costs on clean text.

    python benchmarks/cleaning.py wrapped|clean|time FILE_OR_FOLDER... [--sample N] [--seeds N] [--baseline]

Each JSON Lines file has `text` and `label` in every record. The number of topics is the number of labels.

wrapped   Half of the texts are put in synthetic e-mail. --baseline also runs those with cleaning off.
clean     The texts as they are, with cleaning off and on.
time      The CPU time of a run with an empty cache of vectors, and the part of it that is cleaning.
"""

import argparse
import os
import random
import tempfile
import time
from pathlib import Path

import numpy as np
from corpora import corpora, print_table, read
from wrapping import wrap

import topicflow
from topicflow.evaluation.metrics.membership import agreement
from topicflow.support.files import cache_folder, text_key
from topicflow.text.cleaning.cleaner import Cleaner
from topicflow.text.cleaning.junk import template
from topicflow.text.cleaning.learning import SAMPLE_SIZE, learn_boilerplate
from topicflow.text.cleaning.settings import CleanSettings
from topicflow.text.language import SAMPLE_SIZE as LANGUAGE_SAMPLE_SIZE

WRAPPED_SHARE = 0.5
# Names do not change any text's topic, and these are the quickest to find.
QUICK = {"describe.names": "keywords"}


def mean_ami(texts, labels, seeds, *, clean):
    """The agreement of a run's topics with the labels, averaged over seeds."""
    scores = []
    for seed in range(seeds):
        settings = QUICK | {"seed": seed, "clean.enabled": clean}
        project = topicflow.run(texts, topics=len(set(labels)), settings=settings)
        scores.append(agreement(labels, project.documents.topic.fillna(-1).to_numpy(int))["ami"])
    return float(np.mean(scores))


def wrapped_texts(texts):
    """Wrap some of the texts. A quoted message is another text of the corpus, so it is usually on another subject."""
    rng = random.Random(0)
    return [wrap(text, rng.choice(texts), rng) if rng.random() < WRAPPED_SHARE else text for text in texts]


def measure_wrapped(texts, labels, options):
    wrapped = wrapped_texts(texts)
    as_given = mean_ami(texts, labels, options.seeds, clean=True)
    cleaned = mean_ami(wrapped, labels, options.seeds, clean=True)
    row = {"Not wrapped": as_given, "Wrapped": cleaned, "Change": cleaned - as_given}
    if options.baseline:
        row["Wrapped, cleaning off"] = mean_ami(wrapped, labels, 1, clean=False)
    return row


def measure_clean(texts, labels, options):
    off = mean_ami(texts, labels, options.seeds, clean=False)
    on = mean_ami(texts, labels, options.seeds, clean=True)
    return {"Cleaning off": off, "Cleaning on": on, "Change": on - off}


def measure_time(texts, labels, options):
    """Time a whole run, and then the same work of cleaning alone: the difference of two runs would be mostly noise."""
    usual_cache = cache_folder("encoders").parent
    with tempfile.TemporaryDirectory() as empty_cache:
        Path(empty_cache, "encoders").symlink_to(usual_cache / "encoders")
        os.environ["TOPICFLOW_CACHE"] = empty_cache
        started = time.process_time()
        topicflow.run(texts)
        run_seconds = time.process_time() - started
        os.environ["TOPICFLOW_CACHE"] = str(usual_cache)

    started = time.process_time()
    distinct = sorted(set(texts), key=text_key)
    learned = learn_boilerplate(distinct[:SAMPLE_SIZE], Cleaner(CleanSettings()))
    cleaner = Cleaner(CleanSettings(), [line.key for line in learned])
    for text in [*distinct[:LANGUAGE_SAMPLE_SIZE], *texts]:
        template(cleaner.clean_text(text).text)
    cleaning_seconds = time.process_time() - started
    return {
        "Run, s": run_seconds,
        "Cleaning, s": cleaning_seconds,
        "Added": cleaning_seconds / (run_seconds - cleaning_seconds),
    }


MEASURES = {"wrapped": measure_wrapped, "clean": measure_clean, "time": measure_time}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=MEASURES)
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--sample", type=int, help="Use only this many texts of each corpus.")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--baseline", action="store_true")
    options = parser.parse_args()

    rows = []
    for name, path in corpora(options.paths).items():
        records = read(path)
        if options.sample and options.sample < len(records):
            records = random.Random(0).sample(records, options.sample)
        texts = [record["text"] for record in records]
        labels = [str(record["label"]) for record in records]
        figures = MEASURES[options.measure](texts, labels, options)
        rows.append([name, len(texts), *figures.values()])
    means = np.mean([row[2:] for row in rows], axis=0)
    print_table(["Corpus", "Texts", *figures], [*rows, ["Mean", "", *map(float, means)]])


if __name__ == "__main__":
    main()
