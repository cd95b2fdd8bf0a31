"""What a student costs in quality: each corpus is run with the transformer alone, defaults and the fast preset.

    python benchmarks/student.py FILE... [--systems NAME...]

A FILE of `text` and `label` gives the AMI of the topics. One of `units` and `boundaries` gives the Pk of the segments.
"""

import argparse
from itertools import accumulate
from pathlib import Path

from corpora import corpus_name, print_table, read
from sklearn.metrics import adjusted_mutual_info_score

import topicflow
from topicflow.segmentation.evaluate import boundary_scores

SYSTEMS = {
    "transformer": {"settings": {"embed.student": "none"}},
    "default": {},
    "fast": {"preset": "fast"},
}


def topics_ami(records, options):
    """Run on the texts alone, and compare the topics with the labels."""
    project = topicflow.run([record["text"] for record in records], **options)
    return adjusted_mutual_info_score([str(record["label"]) for record in records], project.documents.topic.fillna(-1))


def segments_pk(records, options):
    """Run on the units alone, and compare the project's segments with the boundaries."""
    rows = [{"id": str(number), "units": record["units"]} for number, record in enumerate(records)]
    segments = topicflow.run(rows, **options).segments
    results = []
    for number, record in enumerate(records):
        starts = set(segments.start[segments.id == str(number)])
        # A document's text is its units, joined by newlines.
        later_units = accumulate(len(unit) + 1 for unit in record["units"][:-1])
        found = [index for index, start in enumerate(later_units, 1) if start in starts]
        results.append((len(record["units"]), record["boundaries"], found))
    return boundary_scores(results)["pk"]


def main():
    """Print each corpus's figures as they come, and then the table."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    arguments = parser.parse_args()

    rows = []
    for path in arguments.files:
        records = read(path)
        name, measure = ("Pk", segments_pk) if "units" in records[0] else ("AMI", topics_ami)
        rows.append([corpus_name(path), name, *(measure(records, SYSTEMS[system]) for system in arguments.systems)])
        print(*rows[-1], flush=True)
    print_table(["Corpus", "Measure", *arguments.systems], rows)


if __name__ == "__main__":
    main()
