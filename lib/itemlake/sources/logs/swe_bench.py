"""SWE-bench: leaderboard submissions, run reports and reports on single instances."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from itemlake.errors import Unreadable
from itemlake.sources.base import COMPANION, Format, Peek, Source, stem_of
from itemlake.sources.json_values import beside, document, load_json
from itemlake.sources.records import Aggregate, Item, Note, Record, Response, Run

_SIZES = {"swe-bench-lite": 300, "swe-bench-verified": 500, "swe-bench": 2294}
_INSTANCE = re.compile(r"(?<![\w.-])[\w.-]{1,100}__[\w.-]{1,100}?-\d+(?![\w.-])")
_METRIC = "resolved"
_METADATA = ("metadata.yaml", "metadata.yml")


def _recognises(peek: Peek) -> bool:
    if peek.suffix != ".json":
        return False
    return (
        {"total_instances", "submitted_instances"} <= peek.keys
        or "resolved_ids" in peek.keys
        or bool(peek.keys & {"no_generation", "no_logs"})
        or (peek.name == "results.json" and "resolved" in peek.keys)
        or (peek.name == "report.json" and len(peek.keys) == 1 and bool(_INSTANCE.fullmatch(next(iter(peek.keys)))))
    )


def _explains(peek: Peek) -> str | None:
    is_metadata = peek.name in _METADATA and (peek.path.parent / "results").is_dir()
    return COMPANION if is_metadata or peek.name.startswith("resolved_by_") else None


def _split(path: Path, size: int | None) -> str:
    """By its size, or else by the nearest folder that names one."""
    for name, known in _SIZES.items():
        if known == size:
            return name
    for folder in path.resolve().parents:
        if named := re.fullmatch(r"(?:swe[-_]?bench[-_])?(lite|verified|multimodal|multilingual)", folder.name.lower()):
            return f"swe-bench-{named[1]}"
    return "swe-bench"


def _system(source: Source, is_single: bool) -> tuple[str, str]:
    """The system's name, and the run's."""
    path = source.path.resolve()
    if not is_single and path.parent.name != "results":
        # <model>.<run_id>.json, where the model may hold dots too.
        model, _, run = stem_of(path).rpartition(".")
        return (model or run).replace("__", "/"), run
    if is_single and path.parents[1].name != "logs":
        # logs/run_evaluation/<run_id>/<model>/<instance>/report.json
        return path.parents[1].name.replace("__", "/"), path.parents[1].parent.name
    folder = path.parents[1 + is_single]
    for file in filter(Path.is_file, (folder / name for name in _METADATA)):
        try:
            stated = yaml.safe_load(file.read_bytes())
        except yaml.YAMLError:
            raise Unreadable(f"{file} is not valid YAML.") from None
        name = (stated.get("info") or stated).get("name")
        return name if isinstance(name, str) else folder.name, folder.name
    return folder.name, folder.name


def _whole_split(source: Source, named: set[str]) -> set[str]:
    size = _SIZES.get(split) if (split := _split(source.path, None)) != "swe-bench" else None
    for listing in source.options.split_ids:
        ids = set(_INSTANCE.findall(document(listing)))
        if named <= ids and size in (None, len(ids)):
            return ids
    of_size = f"all {size}" if size else "all"
    raise Unreadable(
        f"{source.path} does not list the instances that were tried and failed, so its score would be too high. "
        f"Pass --split-ids FILE, a text file with {of_size} instance ids of its split."
    )


def _read(source: Source) -> Iterator[Record]:
    report: dict[str, Any] = load_json(source.path, source.options.encoding)
    is_single = not report.keys() & {"resolved", "resolved_ids"}
    scores: dict[str, bool | None]
    if is_single:
        scores = {instance: outcome["resolved"] for instance, outcome in report.items()}
        yield Note("A report on one instance names no model, so it is named after a folder. --model sets another.")
    elif "resolved_ids" in report:
        # The lists overlap. Errors and empty patches are failures.
        tried = {one for name, ids in report.items() if name.endswith("_ids") for one in ids}
        resolved, absent = set(report["resolved_ids"]), set(report.get("incomplete_ids") or ())
        scores = {one: None if one in absent - resolved else one in resolved for one in sorted(tried)}
        if absent:
            yield Note("Instances that were never submitted are missing here; the leaderboard counts them as failed.")
        if report.get("submitted_instances"):
            yield Aggregate(_METRIC, report["resolved_instances"] / report["submitted_instances"])
    else:
        named = {one for ids in report.values() if isinstance(ids, list) for one in ids}
        resolved = set(report["resolved"])
        scores = {one: one in resolved for one in sorted(_whole_split(source, named))}
        if by_repository := beside(source.path, "resolved_by_repo.json"):
            counts = load_json(by_repository).values()
            total = sum(one["total"] for one in counts)
            yield Aggregate(_METRIC, sum(one["resolved"] for one in counts) / max(total, 1), n_items=total)
    benchmark, (model, run) = _split(source.path, None if is_single else len(scores)), _system(source, is_single)
    yield Run(benchmark, run)
    for position, (instance, score) in enumerate(scores.items(), start=1):
        yield Item(benchmark, instance, instance.rpartition("-")[0].replace("__", "/"))
        yield Response(position, benchmark, instance, model, score, _METRIC)


SWE_BENCH = Format("swe-bench", _recognises, _read, explains=_explains)
