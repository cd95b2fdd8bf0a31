"""BERTopic as its users run it, with every default.

python benchmarks/bertopic_script.py TEXTS.jsonl TOPICS.json [EMBEDDINGS.npy]
"""

import json
import sys
from pathlib import Path

import numpy as np
from bertopic import BERTopic


def main(texts_path, topics_path, embeddings_path=None):
    """Fit BERTopic, on ready embeddings if they are given, and write each text's topic."""
    lines = texts_path.read_text("utf-8").splitlines()
    texts = [json.loads(line)["text"] for line in lines]
    embeddings = np.load(embeddings_path) if embeddings_path else None
    topics, _ = BERTopic().fit_transform(texts, embeddings)
    topics_path.write_text(json.dumps([int(topic) for topic in topics]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
