"""The versions of the code that can change a result, which each manifest records."""

from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from topicflow.support.files import file_key, fingerprint

_LIBRARIES = ("topicflow", "numpy", "scikit-learn", "spacy", "gensim", "sentence-transformers", "torch", "onnxruntime")

# The package's code, and the segmenter's weights.
_SOURCE_SUFFIXES = {".py", ".safetensors"}


def library_versions() -> dict[str, str]:
    """Return each installed library's version, and a hash of topicflow's files, which a clone changes at any time."""
    return dict(_versions_in_this_process())


@cache
def _versions_in_this_process() -> dict[str, str]:
    versions = {}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    package = Path(__file__).parents[1]
    sources = sorted(path for path in package.rglob("*") if path.suffix in _SOURCE_SUFFIXES)
    return versions | {"topicflow-source": fingerprint([file_key(path) for path in sources])}
