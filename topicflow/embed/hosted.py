"""Embeddings from an OpenAI-compatible server, which is named as `ADDRESS#MODEL`."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from topicflow.errors import ConfigError
from topicflow.support.endpoints import TEXT_TOO_LONG, Endpoint, is_plain_address
from topicflow.support.notices import notify
from topicflow.text.cleaning.masking import mask_personal

# Hosted services take at least this many texts in a request. A server that takes fewer is sent half as many.
_BATCH_TEXTS = 96

# Enough requests at once to hide the network's delay, and few enough for a new account's rate limit.
_CONCURRENCY = 4

# A server on a small CPU may take this long over a batch.
_TIMEOUT_SECONDS = 300

# The statuses with which servers refuse a request for its size, among other things.
_REFUSALS = (400, 413, 422)

# The requests and tokens of this process since the last `report_usage`.
_usage: Counter[str] = Counter()
_counting = threading.Lock()


class HostedModel:
    """A model on an embeddings server. Personal data is masked in all that is sent."""

    def __init__(self, name: str) -> None:
        address, _, self._model = name.partition("#")
        if not is_plain_address(address):
            raise ConfigError(
                "Give the encoder's address as http://localhost:8080/v1#MODEL, and any key in TOPICFLOW_EMBED_KEY."
            )
        self._endpoint = Endpoint(address, "TOPICFLOW_EMBED_KEY", _TIMEOUT_SECONDS)
        self._batch_texts = _BATCH_TEXTS

    def embed(self, texts: list[str]) -> list:
        """Return a vector for each text."""
        # OpenAI refuses an empty text.
        texts = [mask_personal(text).strip() or "." for text in texts]
        batches = [texts[start : start + _BATCH_TEXTS] for start in range(0, len(texts), _BATCH_TEXTS)]
        pool = ThreadPoolExecutor(_CONCURRENCY)
        try:
            return [vector for vectors in pool.map(self._embed_batch, batches) for vector in vectors]
        finally:
            pool.shutdown(cancel_futures=True)

    def _embed_batch(self, texts: list[str]) -> list:
        """Embed some texts, halving the batch or a text for as long as the server finds it too large."""
        import openai

        if len(texts) > self._batch_texts:
            middle = len(texts) // 2
            return [*self._embed_batch(texts[:middle]), *self._embed_batch(texts[middle:])]
        try:
            return self._request(texts)
        except openai.APIStatusError as error:
            status, body = error.status_code, error.response.text
            is_too_long = status == 413 or TEXT_TOO_LONG.search(body) is not None
            if len(texts) > 1 and (is_too_long or status in _REFUSALS):
                self._batch_texts = min(self._batch_texts, len(texts) - 1)
                return self._embed_batch(texts)
            if is_too_long and (middle := len(texts[0]) // 2):
                return [np.mean(self._embed_batch([texts[0][:middle], texts[0][middle:]]), axis=0)]
            problem = self._endpoint.describe(status, body, self._model or "a model")
            if not self._model and status in (*_REFUSALS, 404):
                problem += f" Name the model, as in {self._endpoint.address}#MODEL."
        except openai.APIConnectionError:
            problem = f"No answer from {self._endpoint.address}. Start the server, or mend the encoder's address."
        except (ValueError, TypeError, AttributeError):  # The library validates nothing.
            problem = f"{self._endpoint.address} did not answer with embeddings. Mend the encoder's address."
        raise ConfigError(f"{problem} The vectors so far are cached, so repeating the command goes on from there.")

    def _request(self, texts: list[str]) -> list:
        create = self._endpoint.client.embeddings.create
        # A server of one model ignores its name, but needs one.
        model = self._model or "default"
        response = self._endpoint.call(lambda: create(model=model, input=texts, encoding_format="float"))
        with _counting:
            _usage.update(requests=1, tokens=getattr(response.usage, "prompt_tokens", None) or 0)
        return [item.embedding for item in sorted(response.data, key=lambda item: item.index or 0)]


def report_usage() -> None:
    """Give a notice of the requests and tokens since the last one, if there were any."""
    with _counting:
        if _usage:
            notify(f"Embeddings server: {_usage['requests']:,} requests, {_usage['tokens']:,} tokens.")
        _usage.clear()
