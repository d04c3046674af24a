"""Inspect: `.eval` archives and `.json` logs."""

import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

from itemlake.errors import Unreadable
from itemlake.sources.archives import member_text, members
from itemlake.sources.base import Format, Peek, Source
from itemlake.sources.json_values import converted, load_json, parse_json
from itemlake.sources.logs.common import condition_of, digest, joined, spoken, subtask_in, with_options
from itemlake.sources.records import Aggregate, Item, Metric, Note, Record, Response, Run

# Any other word is quarantined. Inspect itself would count it as 0.
_WORDS = {"c": 1.0, "i": 0.0, "p": 0.5, "n": 0.0, "yes": 1.0, "no": 0.0, "true": 1.0, "false": 0.0}
_GENERATION = ("temperature", "top_p", "max_tokens", "reasoning_effort", "reasoning_tokens", "system_message")
_JUDGE_ARGUMENTS = ("judge_model", "grader_model", "grader", "judge")


def _recognises(peek: Peek) -> bool:
    return peek.suffix == ".eval" or (peek.suffix == ".json" and {"version", "status", "eval"} <= peek.keys)


def _read(source: Source) -> Iterator[Record]:
    if not zipfile.is_zipfile(source.path) and source.path.suffix.lower() != ".eval":
        log = load_json(source.path, source.options.encoding)
        yield from _records(log, log.get("samples") or ())
        return
    with zipfile.ZipFile(source.path) as archive:
        named = members(source.path, archive)
        header = named.get("header.json") or named.get("_journal/start.json")
        if header is None:
            raise Unreadable(f"{source.path} is a zip file, but holds no Inspect header.")
        samples = [member for name, member in named.items() if name.startswith("samples/") and name.endswith(".json")]
        yield from _records(
            parse_json(member_text(source.path, archive, header)),
            (parse_json(member_text(source.path, archive, member)) for member in samples),
        )


def _records(header: dict[str, Any], samples: Iterable[dict[str, Any]]) -> Iterator[Record]:
    log = _Log(header)
    # A retry keeps the task's id and copies the finished samples, so it is the same run.
    yield Run(log.task, str(header["eval"].get("task_id") or header["eval"].get("created")))
    if header.get("status") != "success":
        yield Note(f"The run's status is {header.get('status', 'started')}, so it may lack samples.")
    for position, sample in enumerate(samples, start=1):
        yield from converted(position, sample, log.convert)
    if log.errored:
        yield Note("Samples that ended in an error are counted as missing, not as wrong.")
    yield from log.aggregates()


def _number(value: Any) -> Any:
    if isinstance(value, str):
        try:
            return _WORDS[value.lower()] if value.lower() in _WORDS else float(value)
        except ValueError:
            return value
    return float(value) if isinstance(value, bool) else value


class _Log:
    def __init__(self, header: dict[str, Any]) -> None:
        self._header, spec, plan = header, header["eval"], header.get("plan") or {}
        self.task, self._model, self.errored = spec["task"], spec["model"], 0
        arguments = dict(spec.get("task_args") or {})
        grader = (spec.get("model_roles") or {}).get("grader") or {}
        judges = [grader.get("model"), *(arguments.pop(name, None) for name in _JUDGE_ARGUMENTS)]
        self._judge = next((one for one in judges if isinstance(one, str)), None)
        options = {scorer["name"]: scorer.get("options") or {} for scorer in spec.get("scorers") or ()}
        self._judges = {name: one["model"] for name, one in options.items() if isinstance(one.get("model"), str)}
        generation = (spec.get("model_generate_config") or {}) | (plan.get("config") or {})
        steps = [[step["solver"], step.get("params")] for step in plan.get("steps") or ()]
        solvers = [solver for solver, _ in steps]
        self._condition = condition_of(
            {name: generation.get(name) for name in _GENERATION}
            | (arguments if len(arguments) <= 4 else {"task_args": f"#{digest(arguments, 6)}"})
            | {"plan": None if solvers in ([], ["generate"]) else f"#{digest(steps, 6)}"}
        )
        self._leading = next(iter(options), None)

    def convert(self, position: int, sample: dict[str, Any]) -> Iterator[Record]:
        item, attachments = sample["id"], sample.get("attachments") or {}

        def resolved(text: Any) -> Any:
            is_reference = isinstance(text, str) and text.startswith("attachment://")
            return attachments.get(text.removeprefix("attachment://"), text) if is_reference else text

        lines = spoken(sample.get("input"), "user").split("\n")
        question, choices = "\n".join(map(resolved, lines)), [resolved(one) for one in sample.get("choices") or ()]
        key = resolved(joined(sample.get("target")))
        yield Item(self.task, item, subtask_in(sample.get("metadata")), with_options(question, choices), key)
        missing = Response(position, self.task, item, self._model, None, None, self._condition, sample.get("epoch"))
        self.errored += bool(sample.get("error"))
        if sample.get("error") or not sample.get("scores"):
            yield missing
            return
        for scorer, score in sample["scores"].items():
            value, judge = score["value"], self._judges.get(scorer, self._judge)
            values = {f"{scorer}/{key}": v for key, v in value.items()} if isinstance(value, dict) else {scorer: value}
            for metric, one in values.items():
                if isinstance(one, list):
                    yield Note(f"{metric} gives a list for each sample, not a score, so it is left out.")
                    continue
                if isinstance(one, str) and one.lower() in _WORDS:
                    yield Metric(metric, 0, 1)
                elif scorer == self._leading:
                    yield Metric(metric)
                yield missing._replace(
                    score=_number(one), metric=metric, judge=judge, answer=resolved(score.get("answer"))
                )

    def aggregates(self) -> Iterator[Aggregate]:
        spec = self._header["eval"]
        for entry in (self._header.get("results") or {}).get("scores") or ():
            scorer, reducer = entry.get("scorer", entry["name"]), entry.get("reducer") or "mean"
            caveat = None
            if reducer != "mean" and (spec.get("config") or {}).get("epochs", 1) > 1:
                caveat = f"the harness reduces epochs by {reducer}"
            elif self.errored:
                caveat = "the harness may count samples that errored"
            metric = scorer if entry["name"] == scorer else f"{scorer}/{entry['name']}"
            for name in {"accuracy", "mean"} & entry["metrics"].keys():
                yield Aggregate(metric, entry["metrics"][name]["value"], self._condition, caveat=caveat)


INSPECT = Format("inspect", _recognises, _read)
