"""What 100 answered documents gain on the others, when the model learns from them.

    python benchmarks/corrections.py FILE... [--answers 100] [--draws 3]

FILE is JSON Lines with `id`, `text` and `label`. It is fitted with the true count, and topics are mapped to classes
once, one to one. Documents of one half are answered from their labels, and accuracy is measured on the other half.
"""

import argparse
import random
import tempfile
from statistics import mean

import pandas as pd
from corpora import corpora, print_table, read
from scipy.optimize import linear_sum_assignment

import topicflow

# Names are no part of what is measured, and these are the quickest.
SETTINGS = {"describe.names": "keywords"}


def true_topics(project, labels):
    """Each document's topic, were every class in the topic that it is mapped to."""
    shared = pd.crosstab(labels, project.documents.set_index("id")["topic"]).reindex(
        columns=project.topics["topic"], fill_value=0
    )
    classes, topics = linear_sum_assignment(shared, maximize=True)
    return labels.map(dict(zip(shared.index[classes], shared.columns[topics], strict=True)))


def accuracy(project, truth):
    """The share of these documents that are in their true topic."""
    return float((project.documents.set_index("id")["topic"][truth.index] == truth).mean())


def gain(project, answers, held_out):
    """The points of accuracy that learning from some answers gains. The project is then put back."""
    before = accuracy(project, held_out)
    project.edit(move=answers, learn=True)
    after = accuracy(project, held_out)
    project.edit(undo=True)
    return 100 * (after - before)


def measure(records, n_answers, n_draws):
    """Return the first accuracy, and the gains from documents worth checking, random ones and misplaced ones."""
    labels = pd.Series({str(record["id"]): str(record["label"]) for record in records})
    rows = [{"id": record["id"], "text": record["text"]} for record in records]
    with tempfile.TemporaryDirectory() as scratch:
        project = topicflow.run(rows, f"{scratch}/project", topics=labels.nunique(), settings=SETTINGS)
        assigned = project.documents.set_index("id")["topic"].dropna()
        truth = true_topics(project, labels[assigned.index])
        # A move holds for every copy of a text, so copies go in the same half.
        text_of = {str(record["id"]): " ".join(record["text"].split()) for record in records}
        texts = sorted({text_of[document] for document in truth.index})
        answerable = set(random.Random(0).sample(texts, len(texts) // 2))
        is_answerable = truth.index.map(lambda document: text_of[document] in answerable).to_numpy(bool)
        held_out = truth[~is_answerable]
        pool = truth[is_answerable]
        pool = pool[~pool.index.map(text_of).duplicated()]
        misplaced = pool[pool != assigned[pool.index]]

        chosen = project.review(n_answers, among=pool.index)["id"]
        at_random = [pool.sample(n_answers, random_state=draw) for draw in range(n_draws)]
        gains = [
            gain(project, pool[chosen], held_out),
            mean(gain(project, answers, held_out) for answers in at_random),
            gain(project, misplaced.sample(min(n_answers // 2, len(misplaced)), random_state=0), held_out),
        ]
        return [accuracy(project, held_out), *(f"{points:+.1f}" for points in gains)]


def main():
    """Print a row for each corpus."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--answers", type=int, default=100)
    parser.add_argument("--draws", type=int, default=3, help="How many sets of random documents to average over.")
    arguments = parser.parse_args()
    rows = []
    for name, file in corpora(arguments.files).items():
        rows.append([name, *measure(read(file), arguments.answers, arguments.draws)])
    print_table(["Corpus", "Accuracy", "Worth checking", "Random", "Half as many, all misplaced"], rows)


if __name__ == "__main__":
    main()
