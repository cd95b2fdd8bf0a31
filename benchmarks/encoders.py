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


def texts_a_second(encode, texts):
    encode(texts[:8])
    started = time.perf_counter()
    encode(texts)
    return round(len(texts) / (time.perf_counter() - started))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--encoder", nargs="+", required=True)
    parser.add_argument("--texts", type=int, default=1000)
    arguments, rows = parser.parse_args(), []
    data = {name: read(path)[: arguments.texts] for name, path in corpora(arguments.folders).items()}
    timed = [record["text"] for record in next(iter(data.values()))][:400]
    for name in arguments.encoder:
        encoder, row = SentenceEncoder(name), [name]
        for records in data.values():
            project = topicflow.run(records, encoder=name, topics=len({record["label"] for record in records}))
            row.append(float(project.score("ami", label="label").value[0]))
        reference = load_model(encoder.name, encoder.revision)
        rows.append([*row, texts_a_second(encoder.encode, timed), texts_a_second(reference.encode, timed)])
    print_table(["Encoder", *data, "Texts a second", "With sentence-transformers"], rows)


if __name__ == "__main__":
    main()
