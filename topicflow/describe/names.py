"""A heading for each topic, made of its keywords."""

from collections.abc import Iterable, Sequence

from topicflow.describe.terms import Terms


def heading(labels: Sequence[str], language: str) -> str:
    if language in ("zh", "ja"):
        return "、".join(labels)
    text = " & ".join(filter(None, [", ".join(labels[:-1]), labels[-1]]))
    # "iPod" keeps its own spelling.
    return text[0].upper() + text[1:] if text.split()[0].islower() else text


def distinct_names(
    ranked: Sequence[Sequence[int]], lengths: Sequence[int], terms: Terms, taken: Iterable[str] = ()
) -> list[str]:
    """Name each topic by its first terms, adding more of them until the name differs from all the others."""
    used = {frozenset(name.casefold().replace("&", " ").replace(",", " ").split()) for name in taken}
    names = []
    for candidates, length in zip(ranked, lengths, strict=True):
        labels = [terms.label(term) for term in candidates] or ["topic"]
        options = [heading(labels[:n], terms.language) for n in range(min(length, len(labels)), len(labels) + 1)]
        options += [f"{options[0]} ({n})" for n in range(2, len(used) + 3)]
        keys = (frozenset(name.casefold().replace("&", " ").replace(",", " ").split()) for name in options)
        name, key = next((name, key) for name, key in zip(options, keys, strict=True) if key not in used)
        names.append(name)
        used.add(key)
    return names
