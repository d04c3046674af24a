"""Inspect: `.eval` archives and `.json` logs.

Both hold a header, which describes the run, and a sample for each item and epoch, with a score from each scorer. In an
archive these are separate members; in a JSON log the samples are a list inside the header.
"""

import re
import zipfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from itemlake.errors import Unreadable
from itemlake.provenance import ERRORED, INVALIDATED, ITEMS_CHOSEN, TIMED_OUT, TRUNCATED
from itemlake.sources.archives import member_text, members
from itemlake.sources.json_values import JsonObject, converted, load_json, parse_json
from itemlake.sources.logs.common import (
    condition_of,
    first_text,
    hashed_setting,
    joined,
    spoken,
    status_of_stop,
    subtask_in,
    total,
    with_options,
)
from itemlake.sources.logs.layouts import at
from itemlake.sources.logs.setups import setup_of, without
from itemlake.sources.names import stem_of
from itemlake.sources.reader import Format, Peek, Source
from itemlake.sources.records import Aggregate, Estimate, Item, Metric, Note, Record, Response, Run, Setup

# Correct, incorrect, partial and no answer. Any other word is quarantined; Inspect itself would count it as 0.
_WORDS = {"c": 1.0, "i": 0.0, "p": 0.5, "n": 0.0, "yes": 1.0, "no": 0.0, "true": 1.0, "false": 0.0}
_GENERATION = ("temperature", "top_p", "max_tokens", "reasoning_effort", "reasoning_tokens", "system_message")
_JUDGE_ARGUMENTS = ("judge_model", "grader_model", "grader", "judge")
# A condition spells out this many of a task's arguments, and gives more by their hash.
_MOST_ARGUMENTS = 4
_VERDICTS = ("open", "better", "worse", "equivalent")
_ATTACHMENT = "attachment://"
# Inspect counts cached tokens apart from the others.
_INPUT_TOKENS = ("input_tokens", "input_tokens_cache_read", "input_tokens_cache_write")
# Which samples run, how many at once, what an error does to the run, and what is logged.
_HARMLESS = (
    r"limit|sample_(id|shuffle)|epochs.*|max_(samples|tasks|subprocesses|sandboxes|dataset_memory)|adaptive_connections"
    r"|.*_on_(error|fail)|(attempt|stream_idle)_timeout|log_.*|score_display|sandbox_(cleanup|prebuilt)|notification|acp_server"
)


def _recognises(peek: Peek) -> bool:
    return peek.suffix == ".eval" or (peek.suffix == ".json" and {"version", "status", "eval"} <= peek.keys)


def _read(source: Source) -> Iterator[Record]:
    if zipfile.is_zipfile(source.path) or source.path.suffix.lower() == ".eval":
        yield from _read_archive(source)
    else:
        log = load_json(source.path, source.options.encoding)
        yield from _records(log, log.get("samples") or ())


def _read_archive(source: Source) -> Iterator[Record]:
    with zipfile.ZipFile(source.path) as archive:

        def value_of(member: zipfile.ZipInfo) -> Any:
            return parse_json(member_text(source.path, archive, member))

        named = members(source.path, archive)
        # A run that never finished has only its journal.
        header = named.get("header.json") or named.get("_journal/start.json")
        if header is None:
            raise Unreadable(f"{source.path} is a zip file, but holds no Inspect header.")
        samples = [member for name, member in named.items() if name.startswith("samples/") and name.endswith(".json")]
        # One at a time, since a sample holds its whole transcript.
        yield from _records(value_of(header), map(value_of, samples))


def _records(header: JsonObject, samples: Iterable[JsonObject]) -> Iterator[Record]:
    log = _Log(header)
    spec = header["eval"]
    # A retry keeps the task's id and copies the finished samples, so it is the same run.
    yield Run(spec["task"], str(spec.get("task_id") or spec.get("created")), spec.get("created"), _item_limit(spec))
    if header.get("status") != "success":
        yield Note(f"The run's status is {header.get('status', 'started')}, so it may lack samples.")
    for position, sample in enumerate(samples, start=1):
        yield from converted(position, sample, log.convert)
    if log.some_errored:
        yield Note("Samples that ended in an error with no score are counted as missing, not as wrong.")
    if log.some_invalidated:
        yield Note("Samples that were invalidated are left out, though the log still has their scores.")
    yield from log.own_estimate() if log.choosing else log.aggregates()


def _item_limit(spec: JsonObject) -> int | None:
    """Under `--limit` or `--sample-id`, the header lists the samples that were to run."""
    config = spec.get("config") or {}
    if not (config.get("limit") or config.get("sample_id")):
        return None
    listed = at(spec, "dataset.sample_ids")
    return len(listed) if listed else config.get("limit")


def item_of(task: str, sample: JsonObject) -> Item:
    """From a sample as a log has it, or as a dataset's `model_dump` gives it."""
    resolved = partial(_resolved, sample)
    lines = spoken(sample.get("input"), "user").split("\n")
    question = "\n".join(resolved(line) for line in lines)
    choices = [resolved(choice) for choice in sample.get("choices") or ()]
    key = resolved(joined(sample.get("target")))
    return Item(task, sample["id"], subtask_in(sample.get("metadata")), with_options(question, choices), key)


class _Log:
    """Converts the samples of one log, by what its header says."""

    def __init__(self, header: JsonObject) -> None:
        spec = header["eval"]
        self._header = header
        # What `itemlake.harness` notes of a run that chose its items as it went.
        self.choosing = _choosing(spec)
        self._task = self.choosing.get("benchmark") or spec["task"]
        self._model = spec["model"]
        arguments = dict(spec.get("task_args") or {})

        grader = (spec.get("model_roles") or {}).get("grader") or {}
        self._default_judge = first_text([grader.get("model"), *(arguments.get(name) for name in _JUDGE_ARGUMENTS)])
        scorers = {scorer["name"]: scorer.get("options") or {} for scorer in spec.get("scorers") or ()}
        self._judges = {
            name: options["model"] for name, options in scorers.items() if isinstance(options.get("model"), str)
        }
        self._leading_scorer = next(iter(scorers), None)

        self._condition = _condition(header, arguments)
        self._setup = _setup(header, arguments)
        self.some_errored = False
        self.some_invalidated = False

    def convert(self, position: int, sample: JsonObject) -> Iterator[Record]:
        item = sample["id"]
        yield item_of(self._task, sample)

        # Any other model that was used is a grader or a tool.
        usage = (sample.get("model_usage") or {}).get(self._model) or {}
        unscored = Response(
            position,
            self._task,
            item,
            self._model,
            score=None,
            condition=self._condition,
            trial=sample.get("epoch"),
            judge=self._default_judge,
            setup=self._setup,
            status=_status(sample),
            cost=usage.get("total_cost"),
            input_tokens=total([usage.get(name) for name in _INPUT_TOKENS]),
            output_tokens=usage.get("output_tokens"),
            seconds=sample.get("total_time"),
        )
        self.some_invalidated |= unscored.status == INVALIDATED
        if unscored.status == INVALIDATED or not sample.get("scores"):
            self.some_errored |= unscored.status == ERRORED
            yield unscored
            return
        for scorer, score in sample["scores"].items():
            yield from self._scored(unscored, scorer, score, sample)

    def _scored(self, unscored: Response, scorer: str, score: JsonObject, sample: JsonObject) -> Iterator[Record]:
        """A response for each metric of one scorer."""
        judge = self._judges.get(scorer, self._default_judge)
        for metric, value in by_metric(scorer, score["value"]).items():
            if isinstance(value, list):
                yield Note(f"{metric} gives a list for each sample, not a score, so it is left out.")
                continue
            if isinstance(value, str) and value.lower() in _WORDS:
                yield Metric(metric, minimum=0, maximum=1)
            elif scorer == self._leading_scorer:
                yield Metric(metric)
            answer = _resolved(sample, score.get("answer"))
            yield unscored._replace(score=number_of(value), metric=metric, judge=judge, answer=answer)

    def aggregates(self) -> Iterator[Aggregate]:
        for entry in (self._header.get("results") or {}).get("scores") or ():
            scorer = entry.get("scorer", entry["name"])
            metric = scorer if entry["name"] == scorer else f"{scorer}/{entry['name']}"
            caveat = self._caveat(entry.get("reducer") or "mean")
            for name in sorted({"accuracy", "mean"} & entry["metrics"].keys()):
                yield Aggregate(metric, entry["metrics"][name]["value"], self._condition, caveat=caveat)

    def own_estimate(self) -> Iterator[Record]:
        yield Note("Its items were chosen as it ran, so their mean is no score. Analyses leave it out.")
        for entry in (self._header.get("results") or {}).get("scores") or ():
            values = {name: metric["value"] for name, metric in entry["metrics"].items()}
            if self._setup and {"low", "high", "items"} <= values.keys():
                yield Estimate(
                    benchmark=self._task,
                    metric=self.choosing.get("scorer") or entry["name"],
                    model=self._model,
                    setup=self._setup,
                    items_chosen=self.choosing[ITEMS_CHOSEN],
                    n_items=int(values["items"]),
                    estimate=values["estimate" if "estimate" in values else "difference"],
                    low=values["low"],
                    high=values["high"],
                    verdict=next((name for name in _VERDICTS if values.get(name) == 1), None),
                )

    def _caveat(self, reducer: str) -> str | None:
        config = self._header["eval"].get("config") or {}
        if reducer != "mean" and config.get("epochs", 1) > 1:
            return f"the harness reduces epochs by {reducer}"
        if self.some_invalidated:
            return "the harness counts samples that were invalidated"
        if self.some_errored:
            return "the harness may count samples that errored"
        return None


def _condition(header: JsonObject, task_arguments: JsonObject) -> str | None:
    """The generation settings, the task's arguments, and the plan where it does more than generate."""
    plan = header.get("plan") or {}
    generation = (header["eval"].get("model_generate_config") or {}) | (plan.get("config") or {})
    steps = [[step["solver"], step.get("params")] for step in plan.get("steps") or ()]
    settings = {name: generation.get(name) for name in _GENERATION}

    # The judge has a column of its own.
    arguments = {name: value for name, value in task_arguments.items() if name not in _JUDGE_ARGUMENTS}
    if len(arguments) <= _MOST_ARGUMENTS:
        settings.update(arguments)
    else:
        settings["task_args"] = hashed_setting(arguments)

    solvers = [solver for solver, _ in steps]
    settings["plan"] = None if solvers in ([], ["generate"]) else hashed_setting(steps)
    return condition_of(settings)


def _setup(header: JsonObject, task_arguments: JsonObject) -> Setup | None:
    """The judge has a column of its own, so it is no part of this."""
    spec = header["eval"]
    plan = header.get("plan") or {}
    settings = {
        ITEMS_CHOSEN: _choosing(spec).get(ITEMS_CHOSEN),
        "model": spec.get("model_args"),
        "generation": without((spec.get("model_generate_config") or {}) | (plan.get("config") or {}), _HARMLESS),
        "task": without(task_arguments, "|".join(_JUDGE_ARGUMENTS)),
        "version": spec.get("task_version"),
        "plan": [{"solver": step["solver"], "params": step.get("params")} for step in plan.get("steps") or ()],
        "config": without(spec.get("config"), _HARMLESS),
        "roles": without(spec.get("model_roles"), "grader"),
        "sandbox": at(spec, "sandbox.type"),
        "scorers": {scorer["name"]: without(scorer.get("options"), "model") for scorer in spec.get("scorers") or ()},
    }
    return setup_of(settings)


def _choosing(spec: JsonObject) -> JsonObject:
    noted = at(spec, "metadata.itemlake")
    return noted if isinstance(noted, dict) and noted.get(ITEMS_CHOSEN) else {}


def _status(sample: JsonObject) -> str | None:
    if sample.get("invalidation"):
        return INVALIDATED
    if sample.get("error"):
        return ERRORED
    if sample.get("limit"):
        return TIMED_OUT if sample["limit"].get("type") in ("time", "working") else TRUNCATED
    return status_of_stop(at(sample, "output.choices.0.stop_reason"))


def _successors(path: Path) -> list[str]:
    """`inspect score` writes NAME-scored, and then NAME-scored-1 and so on."""
    named = re.fullmatch(r"(?P<run>.*?)(?P<scored>-scored(?:-(?P<number>\d+))?)?", stem_of(path))
    assert named is not None  # it matches any name
    ending = f"-scored-{int(named['number'] or 0) + 1}" if named["scored"] else "-scored"
    return [named["run"] + ending, f"{stem_of(path)}-scored"]


def _resolved(sample: JsonObject, text: Any) -> Any:
    """Inspect keeps a long text once, among the sample's attachments, and refers to it elsewhere."""
    if isinstance(text, str) and text.startswith(_ATTACHMENT):
        attachments = sample.get("attachments") or {}
        return attachments.get(text.removeprefix(_ATTACHMENT), text)
    return text


def by_metric(scorer: str, value: Any) -> JsonObject:
    """A scorer gives one value, or an object of several."""
    if isinstance(value, dict):
        return {f"{scorer}/{name}": part for name, part in value.items()}
    return {scorer: value}


def number_of(value: Any) -> Any:
    """What cannot be read as a number is passed on as it is, for the checks to judge."""
    if isinstance(value, bool):
        return float(value)
    if not isinstance(value, str):
        return value
    if value.lower() in _WORDS:
        return _WORDS[value.lower()]
    try:
        return float(value)
    except ValueError:
        return value


INSPECT = Format("inspect", _recognises, _read, successors=_successors)
