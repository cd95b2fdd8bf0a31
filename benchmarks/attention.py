"""Same-topic attention of a project's topics, and of the same words shuffled among them.

python benchmarks/attention.py PROJECT
"""

import argparse
import random
from statistics import fmean

from corpora import print_table

import topicflow

SHUFFLES = 3


def shuffled(word_lists, seed):
    """Deal all the lists' words out again."""
    words = [word for word_list in word_lists for word in word_list]
    random.Random(seed).shuffle(words)
    return [words[start :: len(word_lists)] for start in range(len(word_lists))]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("project")
    project = topicflow.load(parser.parse_args().project)
    texts = project.table("documents", with_text=True).text.tolist()
    word_lists = [" ".join(keywords).lower().split()[:10] for keywords in project.topics.keywords]
    cases = {"Topics": word_lists} | {f"Shuffle {seed + 1}": shuffled(word_lists, seed) for seed in range(SHUFFLES)}
    rows = []
    for name, lists in cases.items():
        values = topicflow.score(lists, "attention", reference=texts).value.dropna()
        rows.append([name, len(values), fmean(values), values.min(), values.max()])
    print_table(["Words", "Lists measured", "Mean", "Least", "Most"], rows)


if __name__ == "__main__":
    main()
