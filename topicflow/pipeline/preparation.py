"""The preparation stages (from clean to sentiment), which `run`, `refresh` and `assign` share."""

from topicflow.coding.sentiment import Classifier
from topicflow.coding.sentiment.named import ChatClassifier, NamedClassifier
from topicflow.coding.sentiment.shipped import ShippedClassifier
from topicflow.config import Config
from topicflow.embed.encoder import SentenceEncoder
from topicflow.errors import ConfigError
from topicflow.models import LEXICAL_MODELS
from topicflow.pipeline.factories import make_analyzer, make_cleaner, project_chat
from topicflow.pipeline.row_stage import RowStage
from topicflow.pipeline.stages.clauses import clauses
from topicflow.pipeline.stages.clean import clean
from topicflow.pipeline.stages.embed import embed, embed_with_student, read_vectors
from topicflow.pipeline.stages.segment import segment
from topicflow.pipeline.stages.sentiment import sentiment
from topicflow.pipeline.stages.tokenize import tokenize
from topicflow.pipeline.teaching import project_student
from topicflow.segmentation.methods import make_segmenter
from topicflow.store.folder import ProjectFolder
from topicflow.store.manifest import ResolvedSettings
from topicflow.support.progress import Progress


def preparation_stages(
    folder: ProjectFolder, config: Config, resolved: ResolvedSettings, encoder: SentenceEncoder | None
) -> list[RowStage]:
    """Build those of the preparation stages that a project's settings call for."""
    stages = []
    if config.clean.enabled:
        stages.append(clean(make_cleaner(folder, config, resolved), config.clean))
    stages.append(tokenize(make_analyzer(config, resolved.languages)))
    student = project_student(folder, config, resolved, encoder)
    if resolved.given_dimension:
        stages.append(read_vectors())
    elif student:
        stages.append(embed_with_student(student))
    elif encoder:
        stages.append(embed(encoder))
    if encoder and config.segment.enabled:
        # The project has its own copy of the segmenter's weights, if that has any.
        weights = folder.verified(resolved.segmenter_weights) if resolved.segmenter_weights else None
        stages.append(segment(make_segmenter(config.segment.method, weights), config.segment, encoder.space))
    # A lexical model reads a clause's words, and would not look at its vector.
    clause_encoder = encoder if encoder and config.model.name not in LEXICAL_MODELS else None
    with_vectors = bool(clause_encoder and clause_encoder.is_default_english and not student)
    clause_reader = student if clause_encoder and student and student.reads_all else clause_encoder
    # A codebook's codes are matched with single clauses.
    stages.append(clauses(resolved.languages, resolved.unit, clause_reader, joins=config.model.name != "codebook"))
    if resolved.has_opinions is not None:
        classifier = _sentiment_classifier(folder, config, resolved) if resolved.has_opinions else None
        stages.append(sentiment(classifier, with_vectors=with_vectors))
    return stages


def _sentiment_classifier(folder: ProjectFolder, config: Config, resolved: ResolvedSettings) -> Classifier:
    if resolved.sentiment_model:
        return NamedClassifier(resolved.sentiment_model, config.embed.device)
    if not config.sentiment.asks_a_language_model:
        return ShippedClassifier()
    if config.cluster.address:
        raise ConfigError(
            "sentiment.model is llm, whose budget a cluster's workers cannot share. Name a classifier, or run locally."
        )
    return ChatClassifier(project_chat(folder, config, Progress()))
