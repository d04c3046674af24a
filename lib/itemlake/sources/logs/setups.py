"""From a run's settings to its setup. Every setting counts, but for those known to be harmless.

A setup's name is a key in lakes. A change to what is harmless, or to how a value is spelt, renames setups, and
ingesting their logs again would then add their rows a second time.
"""

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from itemlake.provenance import ITEMS_CHOSEN
from itemlake.sources.digests import digest
from itemlake.sources.names import plain_name
from itemlake.sources.records import Setup

# By patterns of plain names. These change where, how fast or on how many items a run happens, and not what is measured.
_HARMLESS = re.compile(
    "|".join(
        [
            r"(?!.*(data|import|lora|adapter|prompt|template))(.*_)?(path|dir|folder|url|uri|host|port)s?",
            r"(.*_)?(cache|batch_size|seed|device|device_map|parallel_size|retries)s?|cache_(prompt|requests)|batch",
            r"(num_|n_|max_)?(concurrent|concurrency|connections|workers|threads|gpus)|parallelize|max_num_seqs",
            r"gpu_memory_utilization|trust_remote_code|stream|verbose|debug",
        ]
    )
)
# These are left out too, so that no secret reaches a lake.
_SECRET = re.compile(
    r"(?!(score|answer|input|output|label|target|prompt)_)(.*_)?(key|secret|password|credentials?|authorization)(_id)?"
    r"|((.*_)?(api|auth|access|hf|hub|oauth|github)_)?token|(.*_)?headers"
)
# How long to wait for an API. A tool's or a task's time limit does change what is measured.
_REQUEST_TIMEOUT = re.compile(r"(model|generation)[^.]*\.timeout")
# A setup's name spells these out, since people know runs by them.
_HEADLINES = (ITEMS_CHOSEN, "filter", "temperature", "reasoning_effort")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_ABSOLUTE_PATH = re.compile(r"(?:~|[A-Za-z]:)?[/\\](?:[^/\\\n]+[/\\])+(?P<name>[^/\\\n]+)")
_NUMBER = re.compile(r"-?\d{1,12}(\.\d+)?(e-?\d{1,2})?")
_LONGEST_VALUE = 60


def setup_of(run: Mapping[str, Any], task: Mapping[str, Any] | None = None) -> Setup | None:
    """From nested settings, which should leave out the model's name. None if they hold nothing.

    `task` has the settings that differ between the tasks of one benchmark, such as a subject's instructions, and the
    task's name under `task`.
    """
    of_run = dict(_flattened(run))
    of_task = dict(_flattened(task or {}))
    settings = of_task | of_run
    if not settings:
        return None

    by_last_part = {name.rpartition(".")[2]: value for name, value in sorted(settings.items(), reverse=True)}
    headline = ",".join(f"{name}={by_last_part[name]}" for name in _HEADLINES if name in by_last_part)
    name = f"{headline} #{digest(of_run, 8)}".strip()
    if of_task:
        name += f"/{digest(of_task, 6)}"
    return Setup(name, json.dumps(settings, sort_keys=True, ensure_ascii=False))


def without(settings: Mapping[str, Any] | None, names: str) -> dict[str, Any]:
    """For what is harmless in one harness alone. `names` is a pattern."""
    return {name: value for name, value in (settings or {}).items() if not re.fullmatch(names, name)}


def _flattened(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """An empty value is no setting, so that a harness may add one without changing any setup."""
    if isinstance(value, list) and any(isinstance(part, Mapping | list) for part in value):
        value = dict(enumerate(value))
    if isinstance(value, Mapping):
        for key, part in value.items():
            if not _is_left_out(str(key)):
                yield from _flattened(part, f"{name}.{key}" if name else str(key))
    elif value not in (None, "", []) and not _REQUEST_TIMEOUT.fullmatch(name):
        yield name, _spelt(value)


@lru_cache(maxsize=4096)
def _is_left_out(name: str) -> bool:
    plain = plain_name(name)
    return bool(_HARMLESS.fullmatch(plain) or _SECRET.fullmatch(plain))


def _spelt(value: Any) -> str:
    """One spelling for 0, 0.0 and "0", for a file wherever it lies, and for a function wherever it was loaded."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    text = _ADDRESS.sub("", text)
    if _NUMBER.fullmatch(text):
        return f"{float(text):.12g}"
    if text in ("True", "False"):
        return text.lower()
    path = _ABSOLUTE_PATH.fullmatch(text)
    if path:
        text = path["name"]
    if len(text) > _LONGEST_VALUE:
        return f"#{digest(text, 8)}"
    return text if text.isprintable() else json.dumps(text, ensure_ascii=False)
