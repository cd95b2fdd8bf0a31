"""Agreement with people's labels: topicflow beside BERTopic, and UMAP with k-means, all with one encoder.

    python benchmarks/topics.py FOLDER... [--systems NAME...]

Each JSON Lines file in FOLDER has `text` and `label` in every record. No system sees a label; those marked
"count given" are told how many there are. The peers read the start of each text, as they do by default.
Every system's topics get their keywords from the same plain step, so NPMI, diversity and coverage judge the topics.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from corpora import corpora, cut_to_window, print_table, read
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer

import topicflow
from topicflow.describe.keywords import plain_keywords
from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.evaluation.metrics.membership import agreement

# Keywords are scored on each topic's first ten words, as is usual.
TOP_WORDS = 10
# A word starts with a letter, and has at least two characters.
WORD_PATTERN = r"\b[^\W\d_]\w+"
# BERTopic's label for outliers, which is also given here to a row that topicflow skips.
NO_TOPIC = -1
MEAN_COLUMNS = ["AMI", "Purity", "NPMI", "Diversity", "Coverage"]


@dataclass(frozen=True)
class System:
    """A way to find topics. `fit` takes the texts and the count, if it is given one, and returns each text's topic."""

    fit: Callable[[list[str], int | None], np.ndarray]
    is_given_count: bool


def truncated_embeddings(texts):
    """The vectors that sentence-transformers' `encode` gives, by way of the cache."""
    encoder = SentenceEncoder()
    return CachedEncoder(encoder).encode(cut_to_window(texts, encoder))


@cache
def umap_embeddings(texts):
    """BERTopic's UMAP step, seeded, and done once for both of its rows."""
    from umap import UMAP

    umap = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=0)
    return umap.fit_transform(truncated_embeddings(texts))


def fit_topicflow(texts, count):
    """Run topicflow with its defaults."""
    result = topicflow.run(texts, topics=count or "auto")
    return result.documents.topic.fillna(NO_TOPIC).to_numpy(int)


def fit_bertopic(texts, count):
    """Run BERTopic, with k-means in place of HDBSCAN if the count is given."""
    from bertopic import BERTopic
    from bertopic.dimensionality import BaseDimensionalityReduction

    model = BERTopic(
        umap_model=BaseDimensionalityReduction(),
        hdbscan_model=KMeans(count, random_state=0) if count else None,
        vectorizer_model=CountVectorizer(stop_words="english"),
    )
    topics, _ = model.fit_transform(texts, umap_embeddings(tuple(texts)))
    return np.array(topics)


def fit_kmeans(texts, count):
    """Run k-means on the embeddings."""
    return KMeans(count, n_init=3, random_state=0).fit_predict(truncated_embeddings(texts))


SYSTEMS = {
    "topicflow": System(fit_topicflow, is_given_count=False),
    "BERTopic": System(fit_bertopic, is_given_count=False),
    "topicflow, count given": System(fit_topicflow, is_given_count=True),
    "UMAP and k-means, count given": System(fit_bertopic, is_given_count=True),
    "k-means, count given": System(fit_kmeans, is_given_count=True),
}


def mean_npmi(joint, columns):
    """The mean NPMI of the pairs among some columns of a matrix of joint probabilities; -1 where it is undefined."""
    values = []
    for a, b in combinations(columns, 2):
        if 0 < joint[a, b] < 1:
            values.append(np.log(joint[a, b] / joint[a, a] / joint[b, b]) / -np.log(joint[a, b]))
        else:
            values.append(-1)
    return np.mean(values) if values else -1


def keyword_scores(texts, topics):
    """Plain keywords' NPMI by whole documents, their diversity, and the share of texts that have one of theirs."""
    vectorizer = CountVectorizer(stop_words="english", token_pattern=WORD_PATTERN, min_df=2, binary=True)
    presence = vectorizer.fit_transform(texts)
    terms = vectorizer.get_feature_names_out().tolist()
    keywords = plain_keywords(presence, terms, topics, topics.max() + 1, TOP_WORDS)

    coherences = []
    distinct_words = set()
    n_covered = 0
    for topic in set(topics) - {NO_TOPIC}:
        of_keywords = presence[:, [vectorizer.vocabulary_[word] for word in keywords[topic]]]
        joint = (of_keywords.T @ of_keywords).toarray() / len(texts)
        coherences.append(mean_npmi(joint, range(len(joint))))
        distinct_words.update(keywords[topic])
        n_covered += np.count_nonzero(of_keywords[topics == topic].getnnz(axis=1))
    diversity = len(distinct_words) / (TOP_WORDS * len(coherences))
    return [float(np.mean(coherences)), diversity, n_covered / len(texts)]


def score_system(system, labelled_corpora):
    """The cells of a system's row: its AMI on each corpus, and then `MEAN_COLUMNS`."""
    cells = []
    figures_by_corpus = []
    for records in labelled_corpora:
        texts = [record["text"] for record in records]
        labels = [str(record["label"]) for record in records]
        count = len(set(labels)) if system.is_given_count else None
        topics = system.fit(texts, count)
        scores = agreement(labels, topics)

        cell = f"{scores['ami']:.3f}"
        if not system.is_given_count:
            n_topics = len(set(topics) - {NO_TOPIC})
            cell += f" ({n_topics})"
        cells.append(cell)

        figures_by_corpus.append([scores["ami"], scores["purity"], *keyword_scores(texts, topics)])

    means = np.mean(figures_by_corpus, axis=0).tolist()
    return [*cells, *means]


def main():
    """Print a row for each system."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS), metavar="NAME")
    arguments = parser.parse_args()

    warnings.simplefilter("ignore")
    records_by_corpus = {name: read(path) for name, path in corpora(arguments.folders).items()}
    rows = [[name, *score_system(SYSTEMS[name], records_by_corpus.values())] for name in arguments.systems]
    print_table(["System", *records_by_corpus, *MEAN_COLUMNS], rows)


if __name__ == "__main__":
    main()
