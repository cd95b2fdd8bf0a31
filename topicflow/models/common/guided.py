"""The base of the models that take a list of topics to keep."""

from collections.abc import Sequence
from dataclasses import dataclass

from topicflow.errors import ConfigError
from topicflow.models.base import TopicModel
from topicflow.models.common.features import Features
from topicflow.models.common.guides import Guide, anchors


@dataclass(kw_only=True, eq=False, repr=False)
class GuidedModel(TopicModel):
    """`guides` are topics to keep, each a dict with a `name` and any of `description`, `words` and `examples`.

    They are the first rows of `components_`, and count towards `n_topics`.
    """

    guides: Sequence[Guide] = ()

    @property
    def given_names(self) -> list[str]:
        return [Guide.model_validate(guide).name for guide in self.guides]

    def given_words(self, topic: int) -> list[str]:
        if topic >= len(self.guides):
            return []
        guide = Guide.model_validate(self.guides[topic])
        return guide.words or [guide.name]

    def proposed_heading(self, topic: int) -> tuple[str, str]:
        guide = Guide.model_validate(self.guides[topic]) if topic < len(self.guides) else None
        return (guide.name, guide.description) if guide else ("", "")

    def check_params(self) -> None:
        super().check_params()
        if len({name.casefold() for name in self.given_names}) < len(self.guides):
            raise ConfigError("Two guided topics have the same name. Join them, or rename one.")
        if self.n_topics != "auto" and self.n_topics < len(self.guides):
            raise ConfigError(
                f"{len(self.guides)} topics are guided, but only {self.n_topics} asked for. Ask for more."
            )

    def _features_of(self, guides: Sequence[Guide]) -> Features:
        counts = self.vocabulary_.count(self._words([", ".join(guide.texts) for guide in guides]))
        return self.space_.features(counts, anchors(guides, self._embed_beside_texts))
