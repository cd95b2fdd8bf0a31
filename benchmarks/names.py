"""Compare topics' names with their classes' names, and chapters' titles with their authors' headings.

    python benchmarks/names.py names  DATA/topics [--set describe.names=keywords] [--show]
    python benchmarks/names.py titles DATA/segments-train

`match` is the mean cosine under an encoder that naming does not use. `lists` is the share that join keywords.
"""

import argparse
import re
from collections import Counter
from itertools import accumulate, pairwise
from statistics import fmean

from corpora import corpora, print_table, read

import topicflow
from topicflow.embed.encoder import SentenceEncoder

JUDGE = "sentence-transformers/all-mpnet-base-v2"

# A topic stands for a class if it is at least this pure, and has at least this share of the class.
MIN_PURITY = 0.5
MIN_RECALL = 0.4

# A chapter stands for a section if they share this much of their joint extent.
MIN_OVERLAP = 0.5


def name_pairs(records, settings):
    """Fit as many topics as there are classes, and pair each topic that stands for a class with that class's name."""
    labels = [record["label"] for record in records]
    class_sizes = Counter(labels)
    project = topicflow.run([record["text"] for record in records], topics=len(class_sizes), settings=settings)
    topics = project.topics.set_index("topic")
    assigned = project.documents.assign(label=labels).dropna(subset="topic")
    pairs = []
    for (topic, label), count in assigned.value_counts(["topic", "label"]).items():
        if count >= MIN_PURITY * topics["size"][topic] and count >= MIN_RECALL * class_sizes[label]:
            pairs.append((topics["name"][topic], re.sub("[_-]", " ", label)))
    return pairs


def title_pairs(records, settings):
    """Segment the documents, and pair each chapter that stands for a section with that section's heading."""
    headed = [record for record in records if record.get("segment_labels")]
    if not headed:
        return []
    results = topicflow.segment([{"units": record["units"]} for record in headed], settings=settings)
    pairs = []
    for record, result in zip(headed, results, strict=True):
        offsets = list(accumulate((len(unit) + 1 for unit in record["units"]), initial=0))
        sections = pairwise(offsets[unit] for unit in [0, *record["boundaries"], -1])
        for (start, end), heading in zip(sections, record["segment_labels"], strict=True):
            for chapter in result["segments"]:
                shared = min(end, chapter["end"]) - max(start, chapter["start"])
                if heading and shared >= MIN_OVERLAP * (max(end, chapter["end"]) - min(start, chapter["start"])):
                    pairs.append((chapter["title"], heading))
    return pairs


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=["names", "titles"])
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--show", action="store_true", help="Print each name beside the one that people gave.")
    arguments = parser.parse_args()
    settings = dict(setting.split("=", 1) for setting in arguments.set)
    find_pairs = name_pairs if arguments.task == "names" else title_pairs
    judge = SentenceEncoder(JUDGE, backend="torch")

    rows = []
    for corpus, path in corpora(arguments.paths).items():
        pairs = find_pairs(read(path), settings)
        if not pairs:
            continue
        ours, theirs = zip(*pairs, strict=True)
        cosines = (judge.encode(ours) * judge.encode(theirs)).sum(axis=1)
        if arguments.show:
            print_table(["Cosine", "Ours", "Theirs"], zip(cosines.tolist(), ours, theirs, strict=True))
        lists = fmean(bool(re.search("[,;]| [&/] ", name)) for name in ours)
        rows.append([corpus, len(pairs), float(cosines.mean()), lists])
    print_table(["Corpus", "Judged", "Match", "Lists"], rows)


if __name__ == "__main__":
    main()
