"""Do the words that `explain` ranks first matter? The topic's mean score without them, and without random ones.

    python benchmarks/explanations.py FILE...

Each FILE is JSON Lines with `text`. Topics are fitted on its first 1,000 texts, and 40 short ones are explained.
"""

import sys
from statistics import fmean

from corpora import corpora, print_table, read

import topicflow
from topicflow.evaluation.explain.topic import TopicExplainer

SCORES = ["score", "score_without_top", "score_without_random"]


def main():
    rows = []
    for name, path in corpora(sys.argv[1:]).items():
        texts = [record["text"] for record in read(path)[:1000]]
        project = topicflow.run(texts)
        explainer, short = TopicExplainer(project._predictor), [text for text in texts if 40 < len(text) < 160][:40]
        for method in "rollout", "flow":
            explained = [explainer.explain(text, method) for text in short]
            wins = fmean(item["score_without_top"] < item["score_without_random"] for item in explained)
            rows.append([name, method, *(fmean(item[score] for item in explained) for score in SCORES), f"{wins:.0%}"])
    print_table(
        ["Corpus", "Method", "Whole text", "Without top words", "Without random words", "Top words matter more"], rows
    )


if __name__ == "__main__":
    main()
