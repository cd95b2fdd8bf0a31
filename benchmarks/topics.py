"""Agreement with people's labels: topicflow beside BERTopic and k-means, all with one encoder.

    python benchmarks/topics.py FOLDER [--systems NAME...]

Each JSON Lines file in FOLDER has `text` and `label` in every record. No system sees a label; those marked
"count given" are told how many there are. The peers read the start of each text, as they do by default.
"""

import argparse
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import chain, combinations

import numpy as np
from corpora import corpora, cut_to_window, print_table, read
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

import topicflow
from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.metrics.membership import agreement

# Keywords are scored on each topic's first ten words, as is usual.
TOP_WORDS = 10
# BERTopic's label for outliers, which is also given here to a row that topicflow skips.
NO_TOPIC = -1
MEAN_COLUMNS = ["AMI", "Purity", "NPMI", "Diversity", "Coverage"]


@dataclass(frozen=True)
class Clustering:
    """Each text's topic, and each topic's keywords if the system gives any."""

    topics: np.ndarray
    keywords: dict[int, list[str]] | None = None


@dataclass(frozen=True)
class System:
    """A way to find topics. `fit` takes the texts and the count, which is None unless the system is given it."""

    fit: Callable[[list[str], int | None], Clustering]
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
    topics = result.documents.topic.fillna(NO_TOPIC).to_numpy(int)
    keywords = dict(zip(result.topics.topic, result.topics.keywords, strict=True))
    return Clustering(topics, keywords)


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
    keywords = {}
    for topic, weighted_words in model.get_topics().items():
        if topic != NO_TOPIC:
            keywords[topic] = [word for word, _ in weighted_words]
    return Clustering(np.array(topics), keywords)


def fit_kmeans(texts, count):
    """Run k-means on the embeddings. It gives no keywords."""
    return Clustering(KMeans(count, n_init=3, random_state=0).fit_predict(truncated_embeddings(texts)))


SYSTEMS = {
    "topicflow": System(fit_topicflow, is_given_count=False),
    "BERTopic": System(fit_bertopic, is_given_count=False),
    "topicflow, count given": System(fit_topicflow, is_given_count=True),
    "BERTopic with k-means, count given": System(fit_bertopic, is_given_count=True),
    "k-means, count given": System(fit_kmeans, is_given_count=True),
}


def first_words(keywords):
    """The first distinct single words of some keywords, in lower case."""
    words = re.findall(r"\w+", " ".join(keywords).lower())
    return list(dict.fromkeys(words))[:TOP_WORDS]


def mean_npmi(joint, columns):
    """The mean NPMI of the pairs among some columns of a matrix of joint probabilities; -1 where it is undefined."""
    values = []
    for a, b in combinations(columns, 2):
        if 0 < joint[a, b] < 1:
            values.append(np.log(joint[a, b] / joint[a, a] / joint[b, b]) / -np.log(joint[a, b]))
        else:
            values.append(-1)
    return np.mean(values) if values else -1


def keyword_scores(texts, clustering):
    """The keywords' NPMI by whole documents, their diversity, and the share of texts with a keyword of their topic."""
    words_by_topic = {topic: first_words(keywords) for topic, keywords in clustering.keywords.items()}
    vocabulary = sorted(set(chain.from_iterable(words_by_topic.values())))
    column_of = {word: column for column, word in enumerate(vocabulary)}
    presence = CountVectorizer(vocabulary=column_of, token_pattern=r"\w+", binary=True).transform(texts)
    joint = (presence.T @ presence).toarray() / len(texts)

    coherences = []
    n_covered = 0
    for topic, words in words_by_topic.items():
        coherences.append(mean_npmi(joint, [column_of[word] for word in words]))
        content_columns = [column_of[word] for word in words if word not in ENGLISH_STOP_WORDS]
        keywords_per_text = presence[clustering.topics == topic][:, content_columns].sum(axis=1)
        n_covered += np.count_nonzero(keywords_per_text)
    diversity = len(vocabulary) / (TOP_WORDS * len(words_by_topic))
    return [float(np.mean(coherences)), diversity, n_covered / len(texts)]


def score_system(system, labelled_corpora):
    """The cells of a system's row: its AMI on each corpus, and then `MEAN_COLUMNS`."""
    cells = []
    figures_by_corpus = []
    for records in labelled_corpora:
        texts = [record["text"] for record in records]
        labels = [str(record["label"]) for record in records]
        count = len(set(labels)) if system.is_given_count else None
        clustering = system.fit(texts, count)
        scores = agreement(labels, clustering.topics)

        cell = f"{scores['ami']:.3f}"
        if not system.is_given_count:
            n_topics = len(set(clustering.topics) - {NO_TOPIC})
            cell += f" ({n_topics})"
        cells.append(cell)

        figures = [scores["ami"], scores["purity"]]
        if clustering.keywords:
            figures += keyword_scores(texts, clustering)
        figures_by_corpus.append(figures)

    means = np.mean(figures_by_corpus, axis=0).tolist()
    blanks = [""] * (len(MEAN_COLUMNS) - len(means))
    return [*cells, *means, *blanks]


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
