"""What several readers of logs share."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from itemlake.sources.text import opened_bytes

_LONGEST_SETTING = 24
_SUBTASK_FIELDS = ("subtask", "subject", "category", "domain", "subset", "topic")


def digest(value: Any, length: int = 12) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:length]


def file_digest(path: Path) -> str:
    with opened_bytes(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]  # type: ignore[call-overload]


def condition_of(settings: Mapping[str, Any]) -> str | None:
    """`filter=strict,shots=5`. A long value, such as a prompt, is given by its hash."""
    parts = []
    for name, value in sorted(settings.items()):
        if value is not None:
            text = value if isinstance(value, str) else json.dumps(value, sort_keys=True)
            parts.append(f"{name}={text if len(text) <= _LONGEST_SETTING else '#' + digest(value, 6)}")
    return ",".join(parts) or None


def subtask_in(fields: Any) -> str | None:
    values = (fields.get(name) for name in _SUBTASK_FIELDS) if isinstance(fields, dict) else ()
    return next((value for value in values if isinstance(value, str) and value), None)


def with_options(question: str | None, options: Sequence[Any] | None) -> str | None:
    listed = [f"- {str(option).strip()}" for option in options or ()]
    return "\n".join([question or "", *listed]) if len(listed) > 1 else question


def joined(values: Any) -> Any:
    """One right answer, or several."""
    return "; ".join(map(str, values)) if isinstance(values, list) else values


def spoken(content: Any, role: str) -> str:
    """The text of a string, or of one role's turns in a list of chat messages."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    turns = (part for part in content if isinstance(part, dict) and part.get("role", role) == role)
    return "\n".join(filter(None, (spoken(turn.get("content", turn.get("text")), role) for turn in turns)))
