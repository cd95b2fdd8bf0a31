"""Encoders compared: the default model's AMI with each, and their speed beside sentence-transformers' `encode`.

    python benchmarks/encoders.py FOLDER --encoder NAME... [--texts 1000]

Each JSON Lines file in FOLDER has `text` and `label`. The model is told how many labels there are.
"""

import argparse
import time

from corpora import corpora, print_table, read

import topicflow
from topicflow.embed.encoder import SentenceEncoder
from topicflow.embed.hub import load_model

# Speed is measured on this many texts of the first corpus, which keeps large encoders quick to time.
TIMED_TEXTS = 400


def texts_a_second(encode, texts):
    """Measure an encoder's speed, after one untimed call."""
    encode(texts[:8])
    started = time.perf_counter()
    encode(texts)
    return round(len(texts) / (time.perf_counter() - started))


def ami_with_encoder(records, encoder_name):
    """Fit the default model with this encoder and the true count, and give its AMI with the labels."""
    n_labels = len({record["label"] for record in records})
    project = topicflow.run(records, encoder=encoder_name, topics=n_labels)
    return float(project.score("ami", label="label").value[0])


def main():
    """Print a row for each encoder."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--encoder", nargs="+", required=True)
    parser.add_argument("--texts", type=int, default=1000)
    arguments = parser.parse_args()

    records_by_corpus = {name: read(path)[: arguments.texts] for name, path in corpora(arguments.folders).items()}
    first_corpus = next(iter(records_by_corpus.values()))
    timed_texts = [record["text"] for record in first_corpus[:TIMED_TEXTS]]
    rows = []
    for name in arguments.encoder:
        amis = [ami_with_encoder(records, name) for records in records_by_corpus.values()]
        encoder = SentenceEncoder(name)
        peer = load_model(encoder.name, encoder.revision)
        speed = texts_a_second(encoder.encode, timed_texts)
        peer_speed = texts_a_second(peer.encode, timed_texts)
        rows.append([name, *amis, speed, peer_speed])
    print_table(["Encoder", *records_by_corpus, "Texts a second", "With sentence-transformers"], rows)


if __name__ == "__main__":
    main()
