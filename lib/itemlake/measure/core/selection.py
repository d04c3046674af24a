"""Which rows an analysis uses where a model ran under several setups, and what it then says of them.

Two setups are rivals if they were used on some of the same items, by any model. Of a model's rivals one is used. Setups
that are not rivals, such as those of a benchmark's different subjects, are used side by side.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.runs import Run, Runs, differences
from itemlake.measure.core.statuses import status_notes
from itemlake.measure.core.tidy import require_columns, some_names, varies
from itemlake.provenance import UNNAMED, Provenance, Settings, chose_its_items, described, differing

RULES = ("primary", "each", "pool")


@dataclass(frozen=True)
class Selection:
    rows: pd.DataFrame
    # What a result should say: which setups were used, and how many responses went wrong.
    notes: tuple[str, ...]


def choose_setups(frame: pd.DataFrame, rule: str = "primary", *, prefer: str | Sequence[str] = ()) -> pd.DataFrame:
    """The rows to hand to an analysis, where a model ran under several setups or conditions.

    `primary`, which every analysis applies by itself, keeps each model's fullest setup, and of those the latest.
    `each` makes an entrant of every model and setup, and `pool` has them averaged. A setup that matches `prefer`, such
    as "temperature=0" or a condition's label, is primary before any other.
    """
    require_columns(frame, ["model", "item", "score"])
    if rule not in RULES:
        raise BadInput(f"{rule!r} is no rule for setups. Choose from {', '.join(RULES)}.")
    preferred = [prefer] if isinstance(prefer, str) else list(prefer)
    return selected(replace(Provenance.of(frame), rule=rule, prefer=preferred).onto(frame)).rows


def selected(frame: pd.DataFrame, subjects: Collection[str] = ()) -> Selection:
    """By the rule that the frame carries. `subjects` are the columns whose levels the analysis itself keeps apart."""
    frame = _of_fixed_runs(frame)
    provenance = Provenance.of(frame)
    if "setup" not in subjects and _has_setups(frame):
        frame, provenance = _by_rule(frame, provenance, subjects)
    return Selection(frame, (*provenance.notes, *status_notes(frame, provenance)))


def selection_notes(data: object) -> tuple[str, ...]:
    """For a call that returns a plain table, and so has no diagnostics to hold them."""
    return selected(data).notes if isinstance(data, pd.DataFrame) else ()


def with_setups_as_conditions(frame: pd.DataFrame) -> Selection:
    """For an analysis whose subject is the conditions. What differs between a model's setups joins their labels."""
    frame = _of_fixed_runs(frame)
    provenance = Provenance.of(frame)
    notes = (*provenance.notes, *status_notes(frame, provenance))
    if not ("setup" in frame and varies(frame["setup"]) and _has_setups(frame)):
        return Selection(frame, notes)

    runs = Runs.of(frame, provenance, subjects=["condition"])
    rivals = [group for own in runs.by_owner for group in _rival_groups(_layers(own, runs), runs)]
    if not rivals:
        return Selection(frame, notes)
    names = list(dict.fromkeys(name for group in rivals for name in differing([run.settings for run in group])))
    labels = []
    for run in runs.all:
        values = [f"{name.rpartition('.')[2]}={run.settings[name]}" for name in names if name in run.settings]
        own = values if run.settings else [run.setup]
        labels.append(",".join(dict.fromkeys(part for part in [run.condition, *own] if part != UNNAMED)) or UNNAMED)
    return Selection(frame.assign(condition=np.array(labels, dtype=object)[runs.of_row]), notes)


def is_of_a_chosen_run(frame: pd.DataFrame) -> np.ndarray:
    """Marks the rows of runs that chose their items as they went."""
    if "setup" not in frame:
        return np.zeros(len(frame), dtype=bool)
    chosen = list(filter(chose_its_items, frame["setup"].unique()))
    return frame["setup"].isin(chosen).to_numpy() if chosen else np.zeros(len(frame), dtype=bool)


def _of_fixed_runs(frame: pd.DataFrame) -> pd.DataFrame:
    """An adaptive run meets the items that it has an even chance on, so every model's mean would be near a half."""
    is_chosen = is_of_a_chosen_run(frame)
    if not is_chosen.any():
        return frame
    provenance = Provenance.of(frame)
    own = frame[is_chosen]
    models = sorted(set(map(str, own["model"]))) if "model" in own else []
    benchmarks = set(own["benchmark"]) if "benchmark" in own else {row.benchmark for row in provenance.estimates}
    stated = [str(row) for row in provenance.estimates if row.model in models and row.benchmark in benchmarks]
    note = f"Left out, since their items were chosen as they ran: the runs of {some_names(models)}."
    if stated:
        note += f" By its own estimate, {some_names(stated)}."
    if is_chosen.all():
        raise InsufficientData(f"No run here met a fixed set of items. {note}")
    return replace(provenance, notes=[*provenance.notes, note]).onto(frame[~is_chosen])


def _has_setups(frame: pd.DataFrame) -> bool:
    has_models = "model" in frame and "item" in frame
    return has_models and any(name in frame and varies(frame[name]) for name in ("condition", "setup"))


def _by_rule(frame: pd.DataFrame, provenance: Provenance, subjects: Collection[str]) -> tuple[pd.DataFrame, Provenance]:
    runs = Runs.of(frame, provenance, subjects)
    # For each model, its setups in sets that hold no rivals, the primary set first.
    layers = [_layers(own, runs) for own in runs.by_owner]
    contested = [own for own in layers if len(own) > 1]
    notes = list(provenance.notes)

    if contested and provenance.rule == "pool":
        notes.append(f"As asked, the setups of {_models(contested)} are averaged.")
    elif contested and provenance.rule == "each":
        frame, provenance = _as_entrants(frame, provenance, runs, contested)
        notes.append(f"Each setup of {_models(contested)} is an entrant of its own.")
    else:
        used = [run for own in layers for run in own[0]]
        if contested:
            frame = frame[np.isin(runs.of_row, [run.number for run in used])]
            notes.append(_primary_note(contested, runs))
        if contested and provenance.prefer and not any(map(runs.count_preferences, runs.all)):
            notes.append(f"No setup here has the preferred {' or '.join(provenance.prefer)}.")
        notes.extend(_unequal_notes(used))
    provenance = replace(provenance, notes=list(dict.fromkeys(notes)))
    return provenance.onto(frame), provenance


def _layers(own: list[Run], runs: Runs) -> list[list[Run]]:
    if len(own) == 1:
        return [own]
    layers: list[list[Run]] = []
    taken: list[int] = []
    for run in runs.best_first(own):
        items = runs.territory(run)
        place = next((place for place, others in enumerate(taken) if not others & items), len(layers))
        if place == len(layers):
            layers.append([])
            taken.append(0)
        layers[place].append(run)
        taken[place] |= items
    return layers


def _rival_groups(layers: list[list[Run]], runs: Runs) -> Iterator[list[Run]]:
    """Each primary setup that has rivals, and then those."""
    primary, *others = layers
    for run in primary if others else ():
        rivals = [other for layer in others for other in layer if runs.territory(other) & runs.territory(run)]
        if rivals:
            yield [run, *rivals]


def _models(contested: list[list[list[Run]]]) -> str:
    return some_names(dict.fromkeys(own[0][0].model for own in contested))


def _primary_note(contested: list[list[list[Run]]], runs: Runs) -> str:
    models_by_choice = defaultdict(list)
    for layers in contested:
        rivals = next(_rival_groups(layers, runs))
        chosen, *others = differences(rivals)
        models_by_choice[f"{chosen} (not {some_names(dict.fromkeys(others))})"].append(rivals[0].model)
    choices = [f"{choice} for {some_names(dict.fromkeys(models))}" for choice, models in models_by_choice.items()]
    more = f"; and {len(choices) - 3:,} more" if len(choices) > 3 else ""
    has_parts = any(len(layers[0]) > 1 for layers in contested)
    opening = "each model on each part of the benchmark, such as" if has_parts else "each model:"
    return f"One setup is used for {opening} {'; '.join(choices[:3])}{more}."


def _unequal_notes(used: list[Run]) -> Iterator[str]:
    """Where the models that ran one task did not all run it alike."""
    by_task: dict[object, dict[str, Settings]] = defaultdict(dict)
    for run in used:
        if run.settings:
            by_task[run.scope, run.settings.get("task")][run.setup] = run.settings
    for setups in by_task.values():
        names = differing(list(setups.values()))
        if names:
            kinds = list(dict.fromkeys(described(settings, names) for settings in setups.values()))
            shown = " | ".join(kinds[:2]) + (" | ..." if len(kinds) > 2 else "")
            yield f"The models ran under different setups ({shown}), which may explain some differences."
            return


def _as_entrants(
    frame: pd.DataFrame, provenance: Provenance, runs: Runs, contested: list[list[list[Run]]]
) -> tuple[pd.DataFrame, Provenance]:
    """A model with rival setups becomes `model [temperature=0.2]` and so on."""
    names = [run.model for run in runs.all]
    for layers in contested:
        labels = differences([layer[0] for layer in layers])
        for place, (layer, label) in enumerate(zip(layers, labels, strict=True), start=1):
            distinct = label if labels.count(label) == 1 else f"{label}, {place}"
            for run in layer:
                names[run.number] = f"{run.model} [{distinct}]"

    renamed = {(run.model, run.condition, run.setup): names[run.number] for run in runs.all}
    left_out = [
        row._replace(model=renamed.get((row.model, row.condition, row.setup), row.model)) for row in provenance.left_out
    ]
    entrants = frame.assign(model=np.array(names, dtype=object)[runs.of_row], base_model=frame["model"])
    return entrants, replace(provenance, left_out=left_out)
