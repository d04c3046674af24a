"""What a model's name suggests: its family, and the other names that may mean the same model."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations

import pandas as pd

from itemlake.errors import BadInput

_FAMILIES = {
    "llama": r"(?<!o)llama|vicuna|alpaca|tulu",
    "qwen": r"qwen|\bqwq\b",
    "mistral": r"mi[sx]tral|ministral|codestral|magistral|devstral|pixtral",
    "gemma": r"gemma",
    "gemini": r"gemini",
    "claude": r"claude",
    "gpt": r"\b(chat)?gpt ?([3-9]|oss)|^o[134]\b|davinci",
    "gpt2": r"gpt ?2\b",
    "deepseek": r"deepseek(?!.*distill)",
    "phi": r"\bphi(\b|\d)",
    "yi": r"\byi\b",
    "glm": r"glm(\b|\d)",
    "command": r"\bcommand\b",
    "grok": r"\bgrok",
    "kimi": r"\bkimi\b",
    "opt": r"\bopt \d",
    "t5": r"\b(flan )?t5\b",
    "nova": r"\bnova (micro|lite|pro|premier)",
    "palm": r"\bpalm\b|bison",
    "rwkv": r"rwkv",
} | {
    name: name
    for name in ("olmo", "pythia", "falcon", "bloom", "internlm", "baichuan", "granite", "stablelm", "smollm")
}
_PATTERNS = {family: re.compile(pattern) for family, pattern in _FAMILIES.items()}


def _split(name: str) -> tuple[str, str]:
    """The publisher, if any, and the rest, in lower case."""
    *above, base = name.lower().replace("__", "/").split("/")
    return above[-1] if above else "", base


def _is_path(name: str) -> bool:
    return name.count("/") > 2


def inferred_family(name: str) -> str | None:
    """None unless the name points to exactly one family: a merge or an agent may name two."""
    words = re.sub(r"[\W_]+", " ", _split(name)[1])
    families = [family for family, pattern in _PATTERNS.items() if pattern.search(words)]
    return families[0] if len(families) == 1 else None


def likely_aliases(names: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs that differ only in letter case, punctuation, or a publisher that one of them leaves out."""
    alike = defaultdict(set)
    for name in names:
        publisher, base = _split(name)
        for spelling in {base, f"{publisher}_{base}"}:
            # 1.5b is not 15b, and a plus is part of a name.
            alike[re.sub(r"[^\w\0+]|_", "", re.sub(r"(?<=\d)[-_. ](?=\d)", "\0", spelling))].add(name)
    pairs = {pair for group in alike.values() if len(group) <= 50 for pair in combinations(sorted(group), 2)}
    return sorted(
        pair for pair in pairs if len({_split(name)[0] for name in pair} - {""}) < 2 and not all(map(_is_path, pair))
    )


def resolved_aliases(aliases: Mapping[str, str]) -> dict[str, str]:
    """Each alias with the name at the end of its chain."""
    resolved = {}
    for alias, name in aliases.items():
        chain = [alias]
        while name != chain[-1]:
            if name in chain:
                raise BadInput(f"The aliases go round in a circle: {' → '.join([*chain, name])}.")
            chain.append(name)
            name = aliases.get(name, name)
        if name != alias:
            resolved[alias] = name
    return resolved


def merged_models(models: pd.DataFrame, aliases: Mapping[str, str]) -> pd.DataFrame:
    """One row a model. A stated family wins over an inferred one, and then the model's own row over an alias's."""
    if not models["model"].isin(list(aliases)).any():
        return models
    ranked = models.assign(is_alias=models["model"].isin(list(aliases)), is_guess=models["family_inferred"].eq(True))
    ranked = ranked.sort_values(["is_guess", "is_alias"], kind="stable")[models.columns]
    return ranked.assign(model=ranked["model"].replace(dict(aliases))).groupby("model", as_index=False).first()
