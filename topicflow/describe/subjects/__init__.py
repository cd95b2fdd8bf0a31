"""General subjects, such as "Immigration" and "Billing", which can name a topic whose texts never use the word."""

from functools import cache
from importlib.resources import files


@cache
def general_subjects(language: str) -> dict[str, str]:
    """Return the subjects that are listed for a language, each with its field, such as "Sports" for "Tennis"."""
    path = files(__package__) / f"{language}.txt"
    if not path.is_file():
        return {}
    lines = [line for line in path.read_text(encoding="utf-8").splitlines() if not line.startswith("#")]
    return {subject: line.partition(";")[0] for line in lines for subject in line.split("; ")}
