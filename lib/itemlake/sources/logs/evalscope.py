"""EvalScope: `reviews/<model>/<benchmark>_<subset>.jsonl`, with predictions, reports and configs beside it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from itemlake.provenance import ERRORED
from itemlake.sources.digests import digest, file_digest
from itemlake.sources.json_values import JsonObject, all_records, beside, each_record, load_json, load_yaml
from itemlake.sources.logs.common import folder_above, joined, model_of, spoken, status_of_stop, time_in
from itemlake.sources.logs.layouts import Layout, at, first_of
from itemlake.sources.logs.setups import setup_of, without
from itemlake.sources.names import stem_of
from itemlake.sources.reader import COMPANION, Format, Peek, Source
from itemlake.sources.records import Aggregate, Metric, Record, Run, Setup

_SETTINGS = ("generation_config", "model_args", "chat_template", "eval_type", "agent_config")

# Since version 1. `output` is from the predictions.
_LAYOUT = Layout(
    # Repeats of an item share its group.
    item=lambda row: f"{row['subset']}/{at(row, first_of('sample_score.group_id', 'index'))}",
    scores=lambda row: row["sample_score"]["score"]["value"],
    status=lambda row: ERRORED if at(row, "output.error") else status_of_stop(at(row, "output.choices.0.stop_reason")),
    answer="sample_score.score.extracted_prediction",
    input_tokens="output.usage.input_tokens",
    output_tokens="output.usage.output_tokens",
    seconds="output.time",
    text=lambda row: row.get("input") or spoken(row.get("messages"), "user") or None,
    key=lambda row: joined(row.get("target")),
    # The prompt may hold examples, which differ between setups.
    content=lambda row: [joined(row.get("target")), at(row, "sample_score.sample_metadata")],
)
# A row is a chat completion with one of its choices.
_EARLY_LAYOUT = Layout(
    item=lambda row: f"{row['subset']}/{at(row, 'raw_input.id') or digest(row['raw_input'])}",
    scores=lambda row: _early_scores(row["choice"]["review"]["result"], at(row, "reviewer_spec.metric.0")),
    status=lambda row: status_of_stop(row["choice"].get("finish_reason")),
    answer="choice.review.pred",
    input_tokens="usage.prompt_tokens",
    output_tokens="usage.completion_tokens",
    text=first_of("raw_input.question", "raw_input.prompt", "origin_prompt.data.0"),
    key="choice.review.gold",
    content="raw_input",
)


def _recognises(peek: Peek) -> bool:
    if {"index", "sample_score"} <= peek.keys or {"review_id", "reviewer_spec"} <= peek.keys:
        return True
    # A long conversation can push those out of sight.
    return {"index", "target"} <= peek.keys and folder_above(peek.path, 2).name == "reviews"


def _explains(peek: Peek) -> str | None:
    is_in_a_run = any(
        folder_above(peek.path, steps).name in ("predictions", "reports", "configs")
        and (folder_above(peek.path, steps + 1) / "reviews").is_dir()
        for steps in (1, 2)
    )
    return COMPANION if is_in_a_run else None


def _read(source: Source) -> Iterator[Record]:
    path = source.path
    first = Peek(path, source.options.encoding).first
    folder = folder_above(path, 1).name if folder_above(path, 2).name == "reviews" else None
    model = model_of(source, folder, first.get("model"))
    root = folder_above(path, 3)
    report = _report(root / "reports" / folder, stem_of(path)) if folder else {}
    benchmark, subset = _names(stem_of(path), report.get("dataset_name"), first.get("subset_name"))
    config = _config(root, benchmark) if folder else {}

    yield Run(stem_of(path), file_digest(path), time_in(root.name), config.get("limit"))
    if at(first, "sample_score.score.main_score_name"):
        yield Metric(first["sample_score"]["score"]["main_score_name"])
    yield from _aggregates(report, subset)

    of_file = {"benchmark": benchmark, "model": model, "subtask": subset}
    setup = _setup(config, benchmark)
    outputs = _outputs(root / "predictions" / folder / path.name) if folder and "choices" not in first else {}
    convert = _LAYOUT.converter(setup=setup, **of_file)
    convert_early = _EARLY_LAYOUT.converter(setup=setup, **of_file)

    def convert_either(line: int, row: JsonObject) -> Iterator[Record]:
        if "sample_score" in row:
            yield from convert(line, row | {"subset": subset, "output": outputs.get(row["index"])})
        else:
            for choice in row["choices"]:
                yield from convert_early(line, row | {"subset": subset, "choice": choice})

    yield from each_record(source, convert_either)


def _early_scores(result: Any, metric: str | None) -> JsonObject:
    return result if isinstance(result, dict) else {metric or "score": result}


def _report(folder: Path, stem: str) -> JsonObject:
    """Of the benchmarks with which the file's name begins, the longest."""
    files = [file for file in folder.glob("*.json*") if stem.startswith(f"{stem_of(file)}_")]
    return load_json(max(files, key=lambda file: len(file.name))) if files else {}


def _names(stem: str, benchmark: str | None, subset: str | None) -> tuple[str, str]:
    """Both may hold underscores, so either one that is known decides where the other ends."""
    if benchmark:
        return benchmark, stem.removeprefix(f"{benchmark}_")
    if subset:
        return stem.removesuffix(f"_{subset}"), subset
    start, _, end = stem.rpartition("_")
    return start or end, end


def _aggregates(report: JsonObject, subset: str) -> Iterator[Aggregate]:
    for metric in report.get("metrics") or ():
        name = at(metric, first_of("name", "legacy_name", "identity.name")).removeprefix("mean_")
        for category in metric["categories"]:
            for entry in category["subsets"]:
                if entry["name"] == subset:
                    yield Aggregate(name, entry["score"], n_items=entry.get("num"))


def _outputs(expected: Path) -> dict[int, JsonObject]:
    file = beside(expected, expected.name.removesuffix(".gz"))
    return {row["index"]: row.get("model_output") for row in all_records(file)} if file else {}


def _config(root: Path, benchmark: str) -> JsonObject:
    """A resumed run may leave several configs, of which any that names this benchmark serves."""
    configs = [load_yaml(file) for file in sorted(root.glob("configs/task_config*.yaml"))]
    return next((one for one in configs if benchmark in (one.get("datasets") or ())), {})


def _setup(config: JsonObject, benchmark: str) -> Setup | None:
    of_task = without((config.get("dataset_args") or {}).get(benchmark), "subset_list|description|pretty_name|tags")
    return setup_of({name: config.get(name) for name in _SETTINGS} | {"task": of_task})


EVALSCOPE = Format("evalscope", _recognises, _read, explains=_explains)
