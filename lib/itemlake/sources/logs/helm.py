"""HELM: a folder for each run, read from its `per_instance_stats.json`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from itemlake.errors import Unreadable
from itemlake.sources.base import COMPANION, Format, Peek, Source
from itemlake.sources.json_values import beside, load_json
from itemlake.sources.logs.common import condition_of, file_digest, joined, with_options
from itemlake.sources.records import Aggregate, Item, Metric, Record, Response, Run

_STATS = "per_instance_stats.json"
_BOOKKEEPING = re.compile(
    r"num_.*|.*_runtime.*|batch_size|finish_reason_.*|prompt_truncated|training_.*|max_prob|logprob|.*_tokens|.*_length"
)
_PROMPT_ARGUMENTS = ("use_chain_of_thought", "output_format_instructions", "prompt", "instructions")


def _explains(peek: Peek) -> str | None:
    if peek.suffix != ".json" or not beside(peek.path, "run_spec.json"):
        return None
    return COMPANION if beside(peek.path, _STATS) else f"is part of a HELM run that has no {_STATS}"


def _optional(path: Path, name: str, absent: Any) -> Any:
    file = beside(path, name)
    return load_json(file) if file else absent


def _perturbation(holder: dict[str, Any]) -> str | None:
    """Its name and parameters. `computed_on` says only how a statistic was derived."""
    stated = holder.get("perturbation") or {}
    details = [f"{value}" for name, value in stated.items() if name not in ("robustness", "fairness", "computed_on")]
    return ":".join(details) or None


def _read(source: Source) -> Iterator[Record]:
    spec = _optional(source.path, "run_spec.json", None)
    if spec is None:
        raise Unreadable(f"{source.path} has no run_spec.json beside it, which names the model and the scenario.")
    adapter, scenario = spec["adapter_spec"], spec["scenario_spec"]
    benchmark = scenario["class_name"].rpartition(".")[2].removesuffix("Scenario").lower()
    # Every MMLU subject reuses the same ids, so the scenario's arguments are part of the item.
    subtask = ",".join(str(value) for _, value in sorted((scenario.get("args") or {}).items())) or None
    in_name = dict(pair.partition("=")[::2] for pair in spec["name"].partition(":")[2].split(","))
    settings = {name: in_name.get(name) for name in _PROMPT_ARGUMENTS} | {
        "method": adapter.get("method", "").removeprefix("multiple_choice_") or None,
        "shots": adapter.get("max_train_instances"),
    }
    yield Run(f"{benchmark}:{subtask}" if subtask else benchmark, file_digest(source.path))
    for metric_spec in spec.get("metric_specs") or ():
        names = (metric_spec.get("args") or {}).get("names") or ()
        # For free text, HELM leads with F1, though it lists exact match first.
        yield from (Metric(name) for name in sorted(names, key=lambda name: name != "f1_score"))

    def item_of(instance_id: str) -> str:
        return f"{subtask}/{instance_id}" if subtask else instance_id

    instances, answers = _instances_and_answers(source.path)
    for instance in instances:
        if not instance.get("perturbation"):
            options = [reference["output"]["text"] for reference in instance.get("references") or ()]
            right = [one["output"]["text"] for one in instance.get("references") or () if "correct" in one["tags"]]
            text = with_options(instance["input"].get("text"), options if len(right) < len(options) else None)
            split = {"split": instance.get("split")}
            yield Item(benchmark, item_of(instance["id"]), subtask, text, joined(right), attributes=split)
    for position, entry in enumerate(load_json(source.path), start=1):
        trial, perturbation = entry.get("train_trial_index", 0), _perturbation(entry)
        row = Response(position, benchmark, item_of(entry["instance_id"]), adapter["model"], None)._replace(
            condition=condition_of(settings | {"perturbation": perturbation}),
            trial=trial + 1,
            answer=answers.get((entry["instance_id"], perturbation, trial)),
        )
        for stat in entry["stats"]:
            if not _BOOKKEEPING.fullmatch(stat["name"]["name"]):
                yield row._replace(metric=stat["name"]["name"], score=stat.get("mean"), pool=_split(stat))
    for stat in _optional(source.path, "stats.json", ()):
        if not stat["name"].get("perturbation"):
            yield Aggregate(stat["name"]["name"], stat.get("mean"), condition_of(settings), _split(stat))


def _split(stat: dict[str, Any]) -> str:
    return "/".join(filter(None, [stat["name"].get("split"), stat["name"].get("sub_split")]))


def _instances_and_answers(path: Path) -> tuple[list[dict[str, Any]], dict[Any, Any]]:
    """From what `helm-summarize` adds, which is small, or else from the whole state."""
    if beside(path, "instances.json") and beside(path, "display_predictions.json"):
        return _optional(path, "instances.json", ()), {
            (one["instance_id"], _perturbation(one), one.get("train_trial_index", 0)): one.get("mapped_output")
            or one.get("predicted_text")
            for one in _optional(path, "display_predictions.json", ())
        }
    states = _optional(path, "scenario_state.json", {}).get("request_states") or ()
    answers = {}
    for state in states:
        completions, instance = (state.get("result") or {}).get("completions"), state["instance"]
        # A request for each option holds that option's text, not a choice.
        if completions and state.get("reference_index") is None:
            text = completions[0]["text"].strip()
            key = instance["id"], _perturbation(instance), state.get("train_trial_index", 0)
            answers[key] = (state.get("output_mapping") or {}).get(text, text)
    return [state["instance"] for state in states], answers


HELM = Format("helm", lambda peek: peek.name == _STATS, _read, explains=_explains)
