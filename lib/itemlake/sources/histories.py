"""What the runs behind some responses say of their setups: the settings, when each last ran, and on what part."""

import json
from collections.abc import Mapping

import pandas as pd

from itemlake.provenance import OwnEstimate, RunTime, Settings, Subset

_OF_A_SETUP = ["benchmark", "model", "condition", "setup"]


def settings_by_setup(runs: pd.DataFrame) -> Mapping[str, Settings]:
    """From rows of `harness_runs`."""
    stated = runs.dropna(subset=["setup", "settings"]).drop_duplicates("setup").sort_values("setup")
    return {setup: json.loads(text) for setup, text in zip(stated["setup"], stated["settings"], strict=True)}


def last_times(*sightings: pd.DataFrame) -> list[RunTime]:
    """From frames with a `time` for each benchmark, model, condition and setup. An earlier frame's times win.

    A model whose setups all have one time is left out, since its times decide nothing.
    """
    latest = [rows.dropna(subset="time").groupby(_OF_A_SETUP, as_index=False)["time"].max() for rows in sightings]
    latest = [rows for rows in latest if len(rows)]
    if not latest:
        return []
    rows = pd.concat(latest).drop_duplicates(_OF_A_SETUP)
    rows = rows[rows.groupby(["benchmark", "model"])["time"].transform("nunique") > 1]
    return [RunTime._make([*names, time.timestamp()]) for *names, time in rows.itertuples(index=False)]


def declared_subsets(runs: pd.DataFrame) -> list[Subset]:
    """From rows of `harness_runs`: the setups whose every run was limited, with the sum of their tasks' limits."""
    subsets = []
    if runs["item_limit"].notna().any():
        for names, own in runs.groupby(_OF_A_SETUP):
            if own["item_limit"].notna().all():
                subsets.append(Subset._make([*names, int(own.groupby("task")["item_limit"].max().sum())]))
    return subsets


def own_estimates(rows: pd.DataFrame) -> list[OwnEstimate]:
    """From rows of `run_estimates`. Of a model's several runs of one kind, the one with the most items."""
    rows = rows.reindex(columns=OwnEstimate._fields).sort_values("n_items", kind="stable")
    fullest = rows.drop_duplicates(["benchmark", "metric", "model", "items_chosen"], keep="last").astype(object)
    return [OwnEstimate._make(row) for row in fullest.where(fullest.notna(), None).itertuples(index=False)]
