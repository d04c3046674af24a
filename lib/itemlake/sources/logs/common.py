"""What several readers of logs share."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from itemlake.errors import Unreadable
from itemlake.provenance import TRUNCATED
from itemlake.sources.digests import digest
from itemlake.sources.json_values import beside, load_json
from itemlake.sources.reader import Source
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


def model_of(source: Source, *named: str | None) -> str:
    """From the flag, or else the first name that the file or its producer's layout gives."""
    model = next(filter(None, [source.options.model, *named, source.options.unnamed_model]), None)
    if model is None:
        raise Unreadable(f"{source.path} does not name its model. Pass --model.")
    return model


def json_beside(path: Path, name: str) -> Any:
    """The value of that file in the same folder, or an empty object."""
    file = beside(path, name)
    return load_json(file) if file else {}


def folder_above(path: Path, steps: int) -> Path:
    """1 is the file's own folder. Past the top it is the top."""
    folders = path.resolve().parents
    return folders[min(steps, len(folders)) - 1]


def total(value: Any) -> float | None:
    """Of the numbers in a value, however deep in lists. None if there are none."""
    if isinstance(value, list):
        parts = [part for part in map(total, value) if part is not None]
        return sum(parts) if parts else None
    return value if isinstance(value, int | float) else None


def seconds_between(start: str | None, end: str | None) -> float | None:
    """Of two times in ISO 8601."""
    try:
        return (datetime.fromisoformat(end or "") - datetime.fromisoformat(start or "")).total_seconds()
    except (ValueError, TypeError):
        return None


def time_in(name: str) -> str | None:
    """In ISO 8601, from a name with `20260301_100000` or `2026-03-01T10-00-00` in it."""
    found = re.search(r"(\d{4})-?(\d\d)-?(\d\d)[T_](\d\d)[-:]?(\d\d)[-:]?(\d\d)", name)
    return "{}-{}-{}T{}:{}:{}".format(*found.groups()) if found else None


def status_of_stop(reason: Any) -> str | None:
    """From the reason that an API gives for ending its reply."""
    return TRUNCATED if reason in ("length", "max_tokens", "model_length") else None


def dropped_columns_note(names: Sequence[str]) -> list[Note]:
    return [Note(f"Columns not kept: {', '.join(names)}")] if names else []


def numeric_id(value: Any) -> str | None:
    """For ids that a producer counts. A data frame with a gap in them saves 7 as 7.0."""
    return None if value is None else str(value).removesuffix(".0")
