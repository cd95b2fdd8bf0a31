"""Fitting the project's kind of model to a sample, for the fit itself and for the refits that measure stability."""

from contextlib import nullcontext

from topicflow.clustering.neighbours import searching_on
from topicflow.embed.devices import choose_device
from topicflow.errors import ConfigError
from topicflow.models.base import TopicModel
from topicflow.models.common.encoding import NoEncoder
from topicflow.models.common.fitted import FittedModel
from topicflow.models.groups import GroupModel
from topicflow.pipeline.components import Components, unfitted_model
from topicflow.pipeline.passages import Passages


def fit_model(
    components: Components, sample: Passages, seed: int, n_filler_topics: int = 0, earlier: FittedModel | None = None
) -> TopicModel:
    """Fit the model that the settings describe, with this seed. Topics for filler count towards an exact number.

    An `earlier` model saves work if it was fitted on the same sample, and never changes the result.
    """
    model = unfitted_model(components.config)
    if model.n_topics != "auto":
        model.set_params(n_topics=int(model.n_topics) - n_filler_topics)
    encoder = NoEncoder() if components.settled.given_dimension else components.cached_encoder
    if model.uses_embeddings and not encoder:
        raise ConfigError(f"Model {model.name} needs embeddings, and this project has none. Use `topicflow run`.")
    model.set_params(languages=components.settled.languages, encoder=encoder, random_state=seed)
    model.set_params(spacy_model=components.config.text.spacy_model)
    uses_language_model = hasattr(model, "llm")
    if uses_language_model:
        model.set_params(llm=components.chat)
    # A language model shows bars of its own.
    bar = nullcontext() if uses_language_model else components.progress.stage("Fitting")
    with bar, model.reusing(earlier), searching_on(choose_device(components.config.embed.device)):
        if isinstance(model, GroupModel):
            # The sample is larger than usual by the rows of the small groups, which must all be learned.
            model.set_params(max_samples=len(sample))
            return model.fit(sample.texts, sample.groups, embeddings=sample.embeddings, words=sample.words)
        return model.fit(sample.texts, embeddings=sample.embeddings, words=sample.words)
