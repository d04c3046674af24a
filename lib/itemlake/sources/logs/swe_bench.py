"""SWE-bench, whose results come in three shapes. None of them names the system or the split, so paths must.

the harness's report on a run     lists of ids, such as `resolved_ids` and `error_ids`
a leaderboard submission          `results/results.json`, which does not list the failures
a report on one instance          `<instance>/report.json`
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import yaml

from itemlake.errors import Unreadable
from itemlake.sources.json_values import JsonObject, beside, document, load_json
from itemlake.sources.names import stem_of
from itemlake.sources.reader import COMPANION, Format, Peek, Source
from itemlake.sources.records import Aggregate, Item, Note, Record, Response, Run

# The full benchmark's name is also what a split is called when nothing shows which it is.
_FULL = "swe-bench"
_SIZES = {"swe-bench-lite": 300, "swe-bench-verified": 500, _FULL: 2294}
_SPLIT_FOLDER = re.compile(r"(?:swe[-_]?bench[-_])?(?P<split>lite|verified|multimodal|multilingual)")
# <owner>__<repository>-<number>
_INSTANCE = re.compile(r"(?<![\w.-])[\w.-]{1,100}__[\w.-]{1,100}?-\d+(?![\w.-])")
_METRIC = "resolved"
_METADATA = ("metadata.yaml", "metadata.yml")


@dataclass(frozen=True)
class _Outcomes:
    # Whether each instance was resolved. None where it is missing.
    scores: dict[str, bool | None]
    note: Note | None = None
    aggregate: Aggregate | None = None


class _System(NamedTuple):
    name: str
    run: str


def _recognises(peek: Peek) -> bool:
    if peek.suffix != ".json":
        return False
    keys = peek.keys
    is_run_report = "resolved_ids" in keys or {"total_instances", "submitted_instances"} <= keys
    is_submission = "no_generation" in keys or "no_logs" in keys or (peek.name == "results.json" and "resolved" in keys)
    is_instance_report = peek.name == "report.json" and len(keys) == 1 and all(map(_INSTANCE.fullmatch, keys))
    return is_run_report or is_submission or is_instance_report


def _explains(peek: Peek) -> str | None:
    is_metadata = peek.name in _METADATA and (peek.path.parent / "results").is_dir()
    return COMPANION if is_metadata or peek.name.startswith("resolved_by_") else None


def _read(source: Source) -> Iterator[Record]:
    report = load_json(source.path, source.options.encoding)
    path = source.path.resolve()
    if report.keys() & {"resolved", "resolved_ids"}:
        outcomes = _of_run_report(report) if "resolved_ids" in report else _of_submission(source, report)
        benchmark = _split_of_size(len(outcomes.scores)) or _split_in_path(path) or _FULL
        system = _system_of_run(path)
    else:
        outcomes = _of_instance_report(report)
        benchmark = _split_in_path(path) or _FULL
        system = _system_of_instance(path)

    yield Run(benchmark, system.run)
    if outcomes.note:
        yield outcomes.note
    if outcomes.aggregate:
        yield outcomes.aggregate
    for position, (instance, score) in enumerate(outcomes.scores.items(), start=1):
        repository = instance.rpartition("-")[0].replace("__", "/")
        yield Item(benchmark, instance, subtask=repository)
        yield Response(position, benchmark, instance, system.name, score, _METRIC)


def _of_instance_report(report: JsonObject) -> _Outcomes:
    scores = {instance: outcome["resolved"] for instance, outcome in report.items()}
    note = Note("A report on one instance names no model, so it is named after a folder. --model sets another.")
    return _Outcomes(scores, note)


def _of_run_report(report: JsonObject) -> _Outcomes:
    # The lists overlap. Errors and empty patches are failures.
    listed = {instance for name, ids in report.items() if name.endswith("_ids") for instance in ids}
    resolved = set(report["resolved_ids"])
    incomplete = set(report.get("incomplete_ids") or ())
    missing = incomplete - resolved
    scores = {instance: None if instance in missing else instance in resolved for instance in sorted(listed)}

    note = None
    if incomplete:
        note = Note("Instances that were never submitted are missing here; the leaderboard counts them as failed.")
    aggregate = None
    if report.get("submitted_instances"):
        aggregate = Aggregate(_METRIC, report["resolved_instances"] / report["submitted_instances"])
    return _Outcomes(scores, note, aggregate)


def _of_submission(source: Source, report: JsonObject) -> _Outcomes:
    listed = {instance for ids in report.values() if isinstance(ids, list) for instance in ids}
    resolved = set(report["resolved"])
    instances = sorted(_whole_split(source, listed))
    return _Outcomes(
        scores={instance: instance in resolved for instance in instances},
        aggregate=_aggregate_over_repositories(source.path),
    )


def _aggregate_over_repositories(path: Path) -> Aggregate | None:
    file = beside(path, "resolved_by_repo.json")
    if file is None:
        return None
    repositories = load_json(file).values()
    total = sum(counts["total"] for counts in repositories)
    resolved = sum(counts["resolved"] for counts in repositories)
    return Aggregate(_METRIC, resolved / max(total, 1), n_items=total)


def _whole_split(source: Source, listed: set[str]) -> set[str]:
    """The ids in the first of the user's listings that holds all of `listed`, and is as large as the split."""
    split = _split_in_path(source.path.resolve())
    size = _SIZES.get(split) if split else None
    for listing in source.options.split_ids:
        ids = set(_INSTANCE.findall(document(listing)))
        if listed <= ids and size in (None, len(ids)):
            return ids
    how_many = f"all {size}" if size else "all"
    raise Unreadable(
        f"{source.path} does not list the instances that were tried and failed, so its score would be too high. "
        f"Pass --split-ids FILE, a text file with {how_many} instance ids of its split."
    )


def _split_of_size(size: int) -> str | None:
    return next((name for name, known in _SIZES.items() if known == size), None)


def _split_in_path(path: Path) -> str | None:
    """By the nearest folder that names one."""
    for folder in path.parents:
        named = _SPLIT_FOLDER.fullmatch(folder.name.lower())
        if named:
            return f"swe-bench-{named['split']}"
    return None


def _system_of_run(path: Path) -> _System:
    # <submission>/results/results.json
    if path.parent.name == "results":
        return _system_of_submission(path.parents[1])
    # <model>.<run_id>.json, where the model may hold dots too.
    model, _, run = stem_of(path).rpartition(".")
    return _System((model or run).replace("__", "/"), run)


def _system_of_instance(path: Path) -> _System:
    above_instance = path.parents[1]
    # <submission>/logs/<instance>/report.json
    if above_instance.name == "logs":
        return _system_of_submission(above_instance.parent)
    # logs/run_evaluation/<run_id>/<model>/<instance>/report.json
    return _System(above_instance.name.replace("__", "/"), run=above_instance.parent.name)


def _system_of_submission(folder: Path) -> _System:
    """Its metadata names it, or else its folder does."""
    files = [folder / name for name in _METADATA if (folder / name).is_file()]
    if not files:
        return _System(folder.name, run=folder.name)
    try:
        stated = yaml.safe_load(files[0].read_bytes())
    except yaml.YAMLError:
        raise Unreadable(f"{files[0]} is not valid YAML.") from None
    name = (stated.get("info") or stated).get("name")
    return _System(name if isinstance(name, str) else folder.name, run=folder.name)


SWE_BENCH = Format("swe-bench", _recognises, _read, explains=_explains)
