"""Synthetic texts whose subjects and boundaries are known, and a toy encoder for them."""

import json
import random
import re
import zlib

import numpy as np

SUBJECTS = {
    "cooking": "recipe oven flour butter garlic sauce onion baking dough pepper soup kitchen",
    "football": "goal striker referee penalty league stadium goalkeeper midfielder coach defender tournament football",
    "astronomy": "planet telescope galaxy orbit comet nebula asteroid moon astronomer supernova eclipse satellite",
    "banking": "loan mortgage interest credit deposit savings bank debt investor currency dividend overdraft",
    "medicine": "doctor patient vaccine hospital surgery nurse infection symptom therapy diagnosis clinic fever",
    "music": "guitar piano melody orchestra concert violin drummer chorus singer rhythm album symphony",
}
FIRST_FOUR = list(SUBJECTS)[:4]
_FRAMES = [
    "The {} and the {} with a {} for the {}.",
    "A {} beside the {}, then some {} and {}.",
    "Our {}, {}, {} and {}.",
]


def sentence(subject, rng):
    """A random sentence with four of the subject's words."""
    return rng.choice(_FRAMES).format(*rng.sample(SUBJECTS[subject].split(), 4))


def corpus(per_subject=30, subjects=FIRST_FOUR, seed=0):
    """Texts and their subjects, interleaved."""
    rng = random.Random(seed)
    labels = list(subjects) * per_subject
    return [f"{sentence(label, rng)} {sentence(label, rng)}" for label in labels], labels


def long_document(subjects, length=14, seed=0):
    """A text that goes through the subjects in turn, and the offsets at which it changes."""
    rng = random.Random(seed)
    parts = ["".join(sentence(subject, rng) + " " for _ in range(length)) for subject in subjects]
    return "".join(parts), np.cumsum([len(part) for part in parts])[:-1].tolist()


def records(texts, prefix="r", **meta):
    """Input rows for these texts, with numbered ids and the same `meta` columns."""
    return [{"id": f"{prefix}{i}", "text": text, **meta} for i, text in enumerate(texts)]


def write_jsonl(path, rows):
    """Write rows as JSON Lines, and return the path."""
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


class ToyEncoder:
    """The mean of random word vectors, in which the words of one subject lie close together."""

    def encode(self, texts):
        return np.array([self._text(text) for text in texts])

    def _text(self, text):
        vector = self._noise("")
        for word in re.findall(r"\w+", text.lower()):
            vector = vector + self._word(word)
        return vector

    def _word(self, word):
        if word in SUBJECTS:
            return self._noise(f"subject {word}")
        for subject, words in SUBJECTS.items():
            if word in words.split():
                return self._noise(word) + self._noise(f"subject {subject}")
        return 0.3 * self._noise(word)

    def _noise(self, key):
        return np.random.default_rng(zlib.crc32(key.encode())).normal(size=48).astype(np.float32)


def labelled(count):
    """Records with known boundaries."""
    rng = random.Random(0)
    orders = [rng.sample(list(SUBJECTS), 3) for _ in range(count)]
    documents = []
    for order in orders:
        units = [sentence(subject, rng) for subject in order for _ in range(6)]
        documents.append({"units": units, "boundaries": [6, 12], "segment_labels": order})
    return documents
