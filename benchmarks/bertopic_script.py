"""BERTopic as its users run it, with every default.

python benchmarks/bertopic_script.py TEXTS.jsonl TOPICS.json [EMBEDDINGS.npy]
"""

import json
import sys
from pathlib import Path

import numpy as np
from bertopic import BERTopic

source, result, *ready = map(Path, sys.argv[1:])
texts = [json.loads(line)["text"] for line in source.read_text("utf-8").splitlines()]
topics, _ = BERTopic().fit_transform(texts, np.load(ready[0]) if ready else None)
result.write_text(json.dumps(list(map(int, topics))))
