"""Agreement with people's labels: topicflow beside BERTopic and k-means, all with one encoder.

    python benchmarks/topics.py FOLDER [--systems NAME...]

Each JSON Lines file in FOLDER has `text` and `label` in every record. No system sees a label; those marked
"count given" are told how many there are. The peers read the start of each text, as they do by default.
"""

import argparse
import re
import warnings
from functools import cache
from itertools import combinations

import numpy as np
from corpora import corpora, print_table, read
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

import topicflow
from topicflow.embed.cache import CachedEncoder
from topicflow.embed.encoder import SentenceEncoder
from topicflow.metrics.membership import agreement


def product(texts, count):
    result = topicflow.run(texts, topics=count or "auto")
    return result.documents.topic.fillna(-1).to_numpy(int), dict(
        zip(result.topics.topic, result.topics.keywords, strict=True)
    )


def truncated_embeddings(texts):
    """What sentence-transformers' `encode` gives, by way of the cache."""
    encoder = SentenceEncoder()
    offsets = (encoding.offsets for encoding in encoder.tokenizer.encode_batch(texts, add_special_tokens=False))
    ends = (spans[encoder.window - 1][1] if len(spans) > encoder.window else None for spans in offsets)
    return CachedEncoder(encoder).encode([text[:end] for text, end in zip(texts, ends, strict=True)])


@cache
def reduced(texts):
    """BERTopic's own UMAP step, seeded, and done once for both of its rows."""
    from umap import UMAP

    umap = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=0)
    return umap.fit_transform(truncated_embeddings(texts))


def bertopic(texts, count):
    from bertopic import BERTopic
    from bertopic.dimensionality import BaseDimensionalityReduction

    model = BERTopic(
        umap_model=BaseDimensionalityReduction(),
        hdbscan_model=KMeans(count, random_state=0) if count else None,
        vectorizer_model=CountVectorizer(stop_words="english"),
    )
    found, _ = model.fit_transform(texts, reduced(tuple(texts)))
    return np.array(found), {t: [word for word, _ in words] for t, words in model.get_topics().items() if t >= 0}


def kmeans(texts, count):
    return KMeans(count, n_init=3, random_state=0).fit_predict(truncated_embeddings(texts)), None


# Name: (function, whether it is given the count).
SYSTEMS = {
    "topicflow": (product, False),
    "BERTopic": (bertopic, False),
    "topicflow, count given": (product, True),
    "BERTopic with k-means, count given": (bertopic, True),
    "k-means, count given": (kmeans, True),
}


def keyword_scores(texts, found, keywords):
    """NPMI by whole documents, diversity, and the share of texts with a keyword of their topic; ten words a topic."""
    tops = {t: list(dict.fromkeys(re.findall(r"\w+", " ".join(words).lower())))[:10] for t, words in keywords.items()}
    index = {word: i for i, word in enumerate(sorted({word for top in tops.values() for word in top}))}
    holds = CountVectorizer(vocabulary=index, token_pattern=r"\w+", binary=True).transform(texts)
    joint = (holds.T @ holds).toarray() / len(texts)

    def npmi(a, b):
        return np.log(joint[a, b] / joint[a, a] / joint[b, b]) / -np.log(joint[a, b]) if 0 < joint[a, b] < 1 else -1

    coherence = [np.mean([npmi(index[a], index[b]) for a, b in combinations(top, 2)] or [-1]) for top in tops.values()]
    content = {t: [index[word] for word in top if word not in ENGLISH_STOP_WORDS] for t, top in tops.items()}
    covered = sum((holds[found == t][:, columns].sum(axis=1) > 0).sum() for t, columns in content.items())
    return [float(np.mean(coherence)), len(index) / (10 * len(tops)), covered / len(texts)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS), metavar="NAME")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    data, rows = {name: read(path) for name, path in corpora(arguments.folders).items()}, []
    for name in arguments.systems:
        system, is_given_count = SYSTEMS[name]
        cells, figures = [], []
        for records in data.values():
            texts, labels = [record["text"] for record in records], [str(record["label"]) for record in records]
            found, keywords = system(texts, len(set(labels)) if is_given_count else None)
            ami, purity = map(agreement(labels, found).get, ("ami", "purity"))
            cells.append(f"{ami:.3f}" + ("" if is_given_count else f" ({len(set(found) - {-1})})"))
            figures.append([ami, purity, *(keyword_scores(texts, found, keywords) if keywords else [])])
        rows.append([name, *cells, *np.mean(figures, axis=0).tolist(), *[""] * (5 - len(figures[0]))])
    print_table(["System", *data, "AMI", "Purity", "NPMI", "Diversity", "Coverage"], rows)


if __name__ == "__main__":
    main()
