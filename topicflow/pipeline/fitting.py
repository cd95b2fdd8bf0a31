"""Fitting the project's kind of model to a sample, for the fit itself and for the refits that measure stability."""

from contextlib import nullcontext

from topicflow.clustering.neighbours import searching_on
from topicflow.embed.devices import choose_device
from topicflow.errors import ConfigError
from topicflow.models.base import TopicModel
from topicflow.pipeline.components import Components, unfitted_model
from topicflow.pipeline.passages import Passages


def fit_model(components: Components, sample: Passages, seed: int, n_filler_topics: int = 0) -> TopicModel:
    """Fit the model that the settings describe, with this seed. Topics for filler count towards an exact number."""
    model = unfitted_model(components.config)
    if model.n_topics != "auto":
        model.set_params(n_topics=int(model.n_topics) - n_filler_topics)
    if model.uses_embeddings and not components.settled.encoder:
        raise ConfigError(f"Model {model.name} needs embeddings, and this project has none. Use `topicflow run`.")
    model.set_params(languages=components.settled.languages, encoder=components.cached_encoder, random_state=seed)
    model.set_params(spacy_model=components.config.text.spacy_model)
    uses_language_model = hasattr(model, "llm")
    if uses_language_model:
        model.set_params(llm=components.chat)
    # A language model shows bars of its own.
    bar = nullcontext() if uses_language_model else components.progress.stage("Fitting")
    with bar, searching_on(choose_device(components.config.embed.device)):
        return model.fit(sample.texts, embeddings=sample.embeddings, words=sample.words)
