"""Co-occurrence metrics beside gensim's CoherenceModel, on the same tokens and word lists.

    python benchmarks/coherence.py FILE

FILE is JSON Lines with `text` and `label`. Each label's ten most distinctive words stand in for a topic.
"""

import sys
import time
from pathlib import Path

import numpy as np
from corpora import print_table, read
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel
from gensim.parsing.preprocessing import STOPWORDS
from gensim.utils import simple_preprocess

from topicflow.arrays import largest
from topicflow.metrics.coherence import Reference
from topicflow.text.term_weights import distinctiveness
from topicflow.text.vocabulary import build_vocabulary


def timed(work):
    started = time.perf_counter()
    return float(np.mean(work())), time.perf_counter() - started


def main():
    records = read(Path(sys.argv[1]))
    texts = [simple_preprocess(record["text"]) for record in records]
    labels = np.unique([record["label"] for record in records], return_inverse=True)[1]
    vocabulary, dictionary = build_vocabulary(texts, set(STOPWORDS), phrases=False), Dictionary(texts)
    weights = distinctiveness(vocabulary.count(texts), labels, labels.max() + 1)
    topics, rows = [[vocabulary.terms[term] for term in largest(row, 10)] for row in weights], []
    for ours, theirs in {"npmi": "c_npmi", "uci": "c_uci", "c_v": "c_v", "umass": "u_mass"}.items():
        given = {"topics": topics, "texts": texts, "dictionary": dictionary, "coherence": theirs}
        value, seconds = timed(lambda ours=ours: Reference(topics, texts).coherence(ours))
        their_value, their_seconds = timed(lambda given=given: CoherenceModel(**given).get_coherence())
        rows.append([ours, value, their_value, seconds, their_seconds, f"{their_seconds / seconds:.0f}"])
    print_table(["Metric", "Value", "gensim's", "Seconds", "gensim's", "Times as fast"], rows)


if __name__ == "__main__":
    main()
