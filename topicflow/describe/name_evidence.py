"""The evidence that a name is true of a group's texts, from their words and from their embeddings.

Encoders spread their cosines differently, so no raw cosine is evidence. Texts are centred on their corpus, and a name
is measured against the group's other candidates and against rival names from all over the corpus.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from topicflow.describe.keywords import Embed
from topicflow.describe.name_candidates import NameCandidate
from topicflow.support.arrays import unit_rows

# A name is tried on this many of its group's texts, which are in random order.
_TEXTS_TRIED = 120
# Each text votes for this many of the general subjects, which are those nearest to it.
_VOTES_PER_TEXT = 3
# Some subject is always nearest, so a vote counts only if the text is nearer than this share of other groups' texts.
_MIN_STANDING_OF_A_VOTER = 0.75
# A name fits a text if it is among this share of the rivals that are nearest to the text.
_FITTING_SHARE = 0.03
# The corpus's other texts are stood for by this many.
_BACKGROUND_TEXTS = 1000
# A text stands out for a name if it is nearer to it than this share of the texts outside its group are.
_STANDING_OUT = 0.95
# Keeps a division finite, and a name from being beaten by its own copy among the rivals.
_TINY = 1e-6


class NameSpace:
    """The texts' embeddings, with names embedded beside them and compared with `rivals`.

    `text_vectors` is (texts, dimensions), centred and of unit length. The rivals are names for all parts of the corpus.
    Names are centred on the rivals' mean, which takes out what an encoder gives to every short phrase.
    """

    def __init__(self, text_vectors: np.ndarray, embed: Embed, rivals: Sequence[str]) -> None:
        self.text_vectors = text_vectors
        self._embed = embed
        embeddings = embed(rivals)
        self._centre = embeddings.mean(axis=0)
        self.rival_vectors = unit_rows(embeddings - self._centre)
        self._vector_of = dict(zip(rivals, self.rival_vectors, strict=True))
        self._subject_vectors: dict[tuple[str, ...], np.ndarray] = {}

    def subject_vectors(self, subjects: Iterable[str]) -> np.ndarray:
        """Return the `vectors` of a language's general subjects, which are kept, since every group wants them."""
        names = tuple(subjects)
        if names not in self._subject_vectors:
            self._subject_vectors[names] = self.vectors(names)
        return self._subject_vectors[names]

    def vectors(self, names: Sequence[str]) -> np.ndarray:
        """Return the names' centred unit embeddings, of shape (names, dimensions)."""
        if new := sorted(set(names) - self._vector_of.keys()):
            self._vector_of.update(zip(new, unit_rows(self._embed(new) - self._centre), strict=True))
        return np.reshape([self._vector_of[name] for name in names], (len(names), self.text_vectors.shape[1]))


class GroupMeaning:
    """Tries names on the texts at the positions `members`. Names are given as vectors, of shape (names, dimensions)."""

    def __init__(self, space: NameSpace, members: np.ndarray) -> None:
        self.centroid = unit_rows(space.text_vectors[members].sum(axis=0))
        self.tried = members[:_TEXTS_TRIED]
        self._space = space
        self._own = space.text_vectors[self.tried]
        self._rivals = space.rival_vectors
        background = space.text_vectors[:_BACKGROUND_TEXTS]
        self._others = np.delete(background, members[members < len(background)], axis=0)
        self._rival_scores = np.sort(self._own @ self._rivals.T, axis=1)

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        """Return each name's cosine with each of the group's texts, of shape (names, texts)."""
        return vectors @ self._own.T

    def shares_of_better_rivals(self, vectors: np.ndarray) -> np.ndarray:
        """Return the share of the rivals that are nearer to each text than each name is, of shape (names, texts)."""
        by_text = zip(self._rival_scores, self.scores(vectors).T + _TINY, strict=True)
        n_worse = np.array([rivals.searchsorted(scores) for rivals, scores in by_text]).T
        return 1 - n_worse / len(self._rivals)

    def shares_of_further_texts(self, vectors: np.ndarray) -> np.ndarray:
        """Return the share of the other groups' texts that are further from each name than each text is."""
        by_name = zip(np.sort(vectors @ self._others.T, axis=1), self.scores(vectors), strict=True)
        n_further = np.array([others.searchsorted(scores) for others, scores in by_name])
        return (n_further + 1) / (len(self._others) + 1)

    def fits(self, vectors: np.ndarray) -> np.ndarray:
        """Return whether each name is among the very nearest of the rivals to each text, of shape (names, texts)."""
        return self.shares_of_better_rivals(vectors) <= _FITTING_SHARE

    def votes(self, field_of: dict[str, str], per_text: int = _VOTES_PER_TEXT) -> dict[str, set[int]]:
        """Return the positions of the texts that vote for each general subject. A vote is also one for its field."""
        subjects = list(field_of)
        voters: dict[str, set[int]] = defaultdict(set)
        scores = self.scores(self._space.subject_vectors(subjects))
        for _ in range(min(per_text, len(subjects))):
            rows = scores.argmax(axis=0)
            scores[rows, np.arange(len(rows))] = -np.inf
            for text, row in enumerate(rows.tolist()):
                voters[subjects[row]].add(text)
                voters[field_of[subjects[row]]].add(text)
        if not voters:
            return {}
        counts = self.shares_of_further_texts(self._space.vectors(list(voters))) >= _MIN_STANDING_OF_A_VOTER
        return {
            subject: {int(self.tried[text]) for text in texts if counted[text]}
            for (subject, texts), counted in zip(voters.items(), counts, strict=True)
        }

    def evidence(self, vectors: np.ndarray) -> dict[str, np.ndarray]:
        """Return each kind of evidence for a group's candidates, in arrays of shape (names,)."""
        similarity = vectors @ self.centroid
        consensus = unit_rows(np.maximum(similarity, 0) ** 2 @ vectors)
        typicality = np.abs(vectors @ self._rivals.T).mean(axis=1)
        return {
            # The cosine with the group's centroid, as a share of the best candidate's.
            "similarity": similarity / max(similarity.max(), _TINY),
            # The share of the texts for which it is among the very nearest of all the rivals.
            "fits texts": self.fits(vectors).mean(axis=1),
            # The share of the texts that are nearer to it than nearly all the other groups' texts are.
            "stands out": (self.shares_of_further_texts(vectors) >= _STANDING_OUT).mean(axis=1),
            # The cosine with what the good candidates have in common, as a share of the largest.
            "agreement": vectors @ consensus / max((vectors @ consensus).max(), _TINY),
            # How much it has to do with other names, as a broad word does, relative to the other candidates.
            "breadth": typicality / max(typicality.mean(), _TINY) - 1,
        }


def evidence_of_words(candidates: list[NameCandidate], language: str) -> list[dict[str, float]]:
    """Return the evidence that needs no encoder, for each of a group's candidates."""
    phrases = [each for each in candidates if each.kind != "pair"]
    best_mark = max((each.coverage * each.precision for each in phrases), default=0)
    evidence = []
    for candidate in candidates:
        longer = [each.coverage for each in phrases if set(each.stems) > set(candidate.stems)]
        against_others = {
            # How much better another candidate's words mark the group.
            "outdone": max(best_mark - candidate.coverage * candidate.precision, 0),
            # The share of the texts that have it as a part of one longer candidate, such as "small business".
            "part of another": max(longer, default=0),
        }
        evidence.append(_own_evidence(candidate, language) | against_others)
    return evidence


def _own_evidence(candidate: NameCandidate, language: str) -> dict[str, float]:
    text = candidate.text
    is_phrase = candidate.kind not in ("subject", "pair")
    is_word = is_phrase and len(candidate.stems) == 1
    is_english = language == "en"
    # German gives every noun a capital.
    is_proper_name = is_phrase and text != text.lower() and language != "de"
    # A phrase was taken from one of the texts, so only the others are evidence for it. That matters in a small group.
    n_sources = {"subject": 0, "pair": 2}.get(candidate.kind, 1)
    discount = 1 - n_sources / max(len(candidate.texts), n_sources, 1)
    coverage = discount * candidate.coverage
    has_verb = candidate.kind in ("action", "state")
    return {
        "bias": 1.0,
        # The root of the share of the group's texts that have its words, and that have the phrase itself.
        "coverage": math.sqrt(coverage),
        "verbatim": math.sqrt(discount * candidate.verbatim),
        # The share of all the texts with those words that are in the group, and that times the coverage.
        "precision": candidate.precision,
        "exclusive coverage": coverage * candidate.precision,
        # How many more of the texts have one of its words than have them all.
        "narrowing": candidate.commonest_word - min(candidate.coverage, candidate.commonest_word),
        # Headings prefer a plural, and a word of three letters is often a clipped one.
        "plural": float(is_phrase and is_english and text.endswith("s") and not text.endswith("ss")),
        "short word": float(is_word and is_english and len(text) <= 3 and not text.isupper()),
        # The share of the texts that lack it, if it is a proper name.
        "proper name": 1 - coverage if is_proper_name else 0,
        # The number of content words after the second.
        "long": max(len(candidate.stems) - 2, 0) if is_phrase else 0,
        # It is two noun phrases and a link, as in "fee for transfer".
        "linked": float(candidate.kind == "linked"),
        # It is a request or an event, and the root of its coverage if so.
        "verb": float(has_verb),
        "verb coverage": has_verb * math.sqrt(coverage),
        # The root of its coverage, if it is a noun phrase of several words.
        "compound coverage": (is_phrase and not is_word and not has_verb) * math.sqrt(coverage),
    }
