"""lm-evaluation-harness: a samples file for each task, and a results file that alone names the model.

    samples_<task>_<time>.jsonl     goes with   results_<time>.json
    <model_args>_<task>.jsonl       goes with   results.json, before version 0.4.3

This module works out which task, model and run a samples file is of. `lm_eval_samples` reads its rows.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from itemlake.errors import Unreadable
from itemlake.sources.digests import file_digest
from itemlake.sources.json_values import JsonObject, each_record, load_json
from itemlake.sources.logs.common import time_in
from itemlake.sources.logs.layouts import at
from itemlake.sources.logs.lm_eval_samples import Samples
from itemlake.sources.logs.setups import without
from itemlake.sources.names import stem_of
from itemlake.sources.reader import COMPANION, Format, Peek, Source
from itemlake.sources.records import Metric, Note, Record, Run

_TIME = r"\d{4}-\d\d-\d\dT\d\d[-:]\d\d[-:]\d\d(?:\.\d+)?"
_SAMPLES_NAME = re.compile(rf"samples_(?P<task>.+?)(?:_(?P<time>{_TIME}))?")
# lmms-eval writes the same rows, with the time first in the name.
LMMS_SAMPLES_NAME = re.compile(r"(?P<time>\d{8}_\d{6})_samples_(?P<task>.+)")
# The arguments that may name the model, the most particular first: an adapter, and then what it adapts.
_MODEL_ARGUMENTS = ("peft", "delta", "pretrained", "model", "path", "engine")


@dataclass(frozen=True)
class Origin:
    """What a samples file's name tells, and the results file that it leads to."""

    task: str
    # Empty where none was found.
    results: JsonObject
    time: str | None = None
    model_in_name: str | None = None

    @property
    def item_limit(self) -> int | None:
        """How many items the task was to run, if `--limit` or `--samples` cut any task of the run."""
        counts = self.results.get("n-samples") or {}
        was_cut = any(count.get("effective") != count.get("original") for count in counts.values())
        if was_cut or at(self.results, "config.limit"):
            return counts.get(self.task, {}).get("effective")
        return None


class _Model(NamedTuple):
    name: str
    # Why the name may be wrong.
    doubt: str | None = None


def _is_samples(peek: Peek) -> bool:
    has_its_rows = {"doc_id", "doc"} <= peek.keys and ("resps" in peek.keys or "model" not in peek.keys)
    return peek.is_json and has_its_rows and not LMMS_SAMPLES_NAME.fullmatch(stem_of(peek.path))


def _is_results(peek: Peek) -> bool:
    return peek.suffix == ".json" and bool(re.match(r'\{\s*"results"\s*:\s*\{', peek.head))


def _explains(peek: Peek) -> str | None:
    if not _is_results(peek):
        return None
    has_samples = any(".jsonl" in file.name for file in peek.path.parent.iterdir())
    return COMPANION if has_samples else "holds averages only; run lm-eval with --log_samples"


def _read(source: Source) -> Iterator[Record]:
    origin = _origin(source)
    records, samples = start_of_run(source, origin)
    yield from records
    time = time_in(origin.time or "") or origin.results.get("date")
    yield Run(origin.task, origin.time or file_digest(source.path), time, origin.item_limit)
    yield from each_record(source, samples.convert)
    yield from samples.aggregates()


def start_of_run(source: Source, origin: Origin) -> tuple[list[Record], Samples]:
    """The notes and metrics of a samples file, and what converts its rows."""
    task = origin.task
    model = _model(source, origin)
    records: list[Record] = [Note(model.doubt)] if model.doubt else []

    group = _top_group(origin.results.get("group_subtasks") or {}, task)
    if group != task and not (source.options.by_group or source.options.benchmark):
        records.append(
            Note(f"Each task of the group {group} is a benchmark of its own. --by-group makes them its subtasks.")
        )
    benchmark = group if source.options.by_group else task

    directions = (origin.results.get("higher_is_better") or {}).get(task) or {}
    records += [Metric(metric, higher_is_better=direction) for metric, direction in directions.items()]
    return records, Samples(benchmark, task, model.name, origin.results, _run_settings(origin.results))


def _run_settings(results: JsonObject) -> JsonObject:
    """Those that hold for all the run's tasks."""
    config = results.get("config") or {}
    arguments = _parsed_arguments(config.get("model_args"))
    naming = next((name for name in _MODEL_ARGUMENTS if arguments.get(name)), "")
    return {
        "backend": config.get("model"),
        "model": without(arguments, f"revision|{naming}"),
        "generation": _parsed_arguments(config.get("gen_kwargs")),
        "chat_template": results.get("chat_template"),
        "system": results.get("system_instruction"),
        "fewshot_as_multiturn": results.get("fewshot_as_multiturn") or None,
    }


def _origin(source: Source) -> Origin:
    named = _SAMPLES_NAME.fullmatch(stem_of(source.path))
    if named is None:
        return _origin_from_old_name(source)
    return Origin(named["task"], _results_of(source.path, named["time"]), named["time"])


def _origin_from_old_name(source: Source) -> Origin:
    """The name is `<model_args>_<task>`, with `/`, and in later versions `=` too, written as `__`."""
    stem = stem_of(source.path)
    results = _results_of(source.path, time=None)
    task = _task_ending(stem, results)
    if task:
        return Origin(task, results)

    parts = re.split(r"(?<!_)_(?!_)", stem)
    if len(parts) == 2:
        arguments, task = parts
        if "=" not in stem:
            # The first `__` of each argument was its `=`.
            arguments = re.sub(r"(^|,)(\w+?)__", r"\1\2=", arguments)
        model = _model_in(_parsed_arguments(arguments.replace("__", "/")))
        return Origin(task, results, model_in_name=model)

    if source.options.benchmark is None:
        raise Unreadable(
            f"{source.path} has no results file, and its name does not show where the model ends and the task begins. "
            "Pass --model and --benchmark."
        )
    return Origin(source.options.benchmark, results)


def _results_of(path: Path, time: str | None) -> JsonObject:
    """By timestamp. Failing that, the one results file here that has none, and names a task like this file's."""
    files = sorted(file for file in path.parent.iterdir() if file.name.endswith((".json", ".json.gz")) and file != path)
    same_time = [file for file in files if time and time in file.name and not file.name.startswith("samples_")]
    if same_time:
        candidates = [load_json(file) for file in same_time]
    else:
        stem = stem_of(path).removesuffix(f"_{time}")
        untimed = (load_json(file) for file in files if not re.search(_TIME, file.name) and _is_results(Peek(file)))
        candidates = [results for results in untimed if _task_ending(stem, results)]
    return candidates[0] if len(candidates) == 1 else {}


def _task_ending(stem: str, results: JsonObject) -> str | None:
    """The longest of the results' tasks with which a file's name ends."""
    tasks = [task for task in results.get("results", ()) if stem.endswith(f"_{task}")]
    return max(tasks, key=len, default=None)


def _model(source: Source, origin: Origin) -> _Model:
    """From the flag, the results file, the file's name or the folder's, in that order."""
    results = origin.results
    arguments = _parsed_arguments(results.get("config", {}).get("model_args"))
    if source.options.model:
        return _Model(source.options.model)

    name = _model_in(arguments, results.get("model_name")) or origin.model_in_name
    if name is None:
        return _model_from_folder(source)
    if results and not _model_in(arguments):
        return _Model(
            name, "model_args names no model, so the harness may have made the name up. --model sets another."
        )
    return _Model(name)


def _model_from_folder(source: Source) -> _Model:
    """The harness writes the logs of `org/model` into `org__model`."""
    path = source.path
    folder = path.resolve().parent.name
    if "__" not in folder and source.options.unnamed_model:
        return _Model(source.options.unnamed_model)
    if "__" not in folder:
        raise Unreadable(f"{path} does not name its model, and no results file is beside it. Pass --model.")
    return _Model(folder.replace("__", "/", 1), "No results file was found, so the model is named after the folder.")


def _parsed_arguments(stated: Any) -> JsonObject:
    """`model_args` is an object, or a text such as `pretrained=org/model,revision=main`."""
    if isinstance(stated, dict):
        return stated
    arguments = {}
    for pair in (stated or "").split(","):
        name, _, value = pair.partition("=")
        arguments[name.strip()] = value.strip()
    return arguments


def _model_in(arguments: JsonObject, named: str | None = None) -> str | None:
    """`named`, or else the model that the arguments name, with their revision."""
    name = named or next((str(arguments[key]) for key in _MODEL_ARGUMENTS if arguments.get(key)), None)
    # Checkpoints of one repository are different models.
    revision = arguments.get("revision")
    if name and revision not in (None, "main"):
        return f"{name}@{revision}"
    return name


def _top_group(groups: dict[str, list[str]], task: str) -> str:
    """The outermost group that holds the task, or the task itself."""
    parents = {child: group for group, children in groups.items() for child in children}
    top = task
    # No chain is longer than the number of groups, and counting steps cannot go round in a circle for ever.
    for _ in range(len(groups)):
        top = parents.get(top, top)
    return top


LM_EVAL = Format("lm-eval", _is_samples, _read, explains=_explains)
