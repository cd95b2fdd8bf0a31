"""What a codebook adds to the mentions: a clause may have several codes, as in "the wine was overpriced"."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from topicflow.pipeline.assigner import Assigner
from topicflow.pipeline.passages import Passages


@dataclass(frozen=True)
class FurtherCodes:
    """The codes that clauses have beside their likeliest. Each array has an entry for a clause and a code.

    Attributes:
        clauses: The clause's position.
        topics: The code's topic, as a position in `Assigner.live`.
        scores: The probability that the clause has the code.
    """

    clauses: np.ndarray
    topics: np.ndarray
    scores: np.ndarray


def further_codes(assigner: Assigner, clauses: Passages, is_moved: np.ndarray) -> FurtherCodes:
    """Find the clauses' further codes. A clause that `is_moved` has only those that the user left it."""
    found = _by_the_model(assigner, clauses)
    is_kept = ~is_moved[found.clauses]
    mentioned = assigner.mentioned(clauses.stored_texts)
    given = np.array([(clause, topic) for clause, topics in mentioned.items() for topic in topics[1:]], np.int64)
    positions, topics = given.reshape(-1, 2).T
    return FurtherCodes(
        np.append(found.clauses[is_kept], positions),
        np.append(found.topics[is_kept], topics),
        np.append(found.scores[is_kept], np.ones(len(given))),
    )


def _by_the_model(assigner: Assigner, clauses: Passages) -> FurtherCodes:
    """Find the model's further codes. Each goes through the `Assigner` alone, so that edits apply to it."""
    none = FurtherCodes(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
    model = assigner.model
    if not (model.codes and len(clauses)):
        return none
    features = clauses.features(model)
    log_odds = assigner.code_log_odds(features)
    log_odds[np.arange(len(clauses)), log_odds.argmax(axis=1)] = -np.inf
    positions, codes = np.nonzero(log_odds > 0)
    if not len(positions):
        return none
    model_shares = np.eye(model.n_topics_)[np.array(model.codes)[codes]]
    assigned = assigner.assign(features.take(positions), [clauses.words[at] for at in positions], model_shares)
    is_live = assigner.position_of_cluster[assigned.clusters] >= 0
    return FurtherCodes(positions[is_live], assigned.topics[is_live], expit(log_odds[positions, codes])[is_live])


def has_code(assigner: Assigner, clusters: np.ndarray) -> np.ndarray:
    """Return whether each of these first choices is a live code, or a part of one that the user has split."""
    model = assigner.model
    is_code = np.isin(np.arange(assigner.n_clusters), model.codes)
    for cluster, added in enumerate(assigner.added, model.n_topics_):
        is_code[cluster] = is_code[added.parents].any()
    for topic in assigner.live:
        # A cluster that is added to a code's topic holds texts of that code which came after the fit.
        is_code[topic.clusters] = is_code[topic.clusters].any()
    return (is_code & (assigner.position_of_cluster >= 0))[clusters]
