"""What several readers of logs share."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from itemlake.sources.digests import digest
from itemlake.sources.records import Note

_LONGEST_SETTING = 24
_SETTING_HASH_LENGTH = 6
_SUBTASK_FIELDS = ("subtask", "subject", "category", "domain", "subset", "topic")


def condition_of(settings: Mapping[str, Any]) -> str | None:
    """`filter=strict,shots=5`, from the settings that are not None. A long value, such as a prompt, is hashed."""
    parts = []
    for name, value in sorted(settings.items()):
        if value is None:
            continue
        text = value if isinstance(value, str) else json.dumps(value, sort_keys=True)
        if len(text) > _LONGEST_SETTING:
            text = hashed_setting(value)
        parts.append(f"{name}={text}")
    return ",".join(parts) or None


def hashed_setting(value: Any) -> str:
    return f"#{digest(value, _SETTING_HASH_LENGTH)}"


def subtask_in(fields: Any) -> str | None:
    """From an item's free-form metadata, under any of the usual names."""
    if not isinstance(fields, dict):
        return None
    return first_text([fields.get(name) or None for name in _SUBTASK_FIELDS])


def first_text(values: Sequence[Any]) -> str | None:
    return next((value for value in values if isinstance(value, str)), None)


def with_options(question: str | None, options: Sequence[Any] | None) -> str | None:
    """An item's text: its question and, where there is a choice, a line for each option."""
    lines = [f"- {str(option).strip()}" for option in options or ()]
    if len(lines) < 2:
        return question
    return "\n".join([question or "", *lines])


def likeliest(log_likelihoods: list[float]) -> int:
    """The position of the option that the model chose. Of equals, the first."""
    return log_likelihoods.index(max(log_likelihoods))


def joined(values: Any) -> Any:
    """One right answer, or several."""
    return "; ".join(map(str, values)) if isinstance(values, list) else values


def spoken(content: Any, role: str) -> str:
    """The text of a string, or of one role's turns in a list of chat messages."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        return ""
    texts = []
    for part in content:
        # A message's content may be a list of parts in its turn, and those have no role.
        if isinstance(part, dict) and part.get("role", role) == role:
            texts.append(spoken(part.get("content", part.get("text")), role))
    return "\n".join(text for text in texts if text)


def corpus_metric_note(metric: str) -> Note:
    return Note(f"{metric} is a figure for the whole corpus, with no score for an item, so it is left out.")
