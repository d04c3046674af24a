"""`itemlake.read`: files to a DataFrame, with no lake."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from itemlake.errors import BadInput
from itemlake.sources import remarks
from itemlake.sources.base import MetricScale, ReadOptions
from itemlake.sources.catalogue import carried_metadata, item_conflicts, settled_metrics
from itemlake.sources.checks.rows import KINDS
from itemlake.sources.checks.screening import describe
from itemlake.sources.discovery import discover
from itemlake.sources.metadata import overlay, read_metadata
from itemlake.sources.model_names import likely_aliases, resolved_aliases
from itemlake.sources.survey import identified, require_few_bad, require_something, survey
from itemlake.tables import tables
from itemlake.wording import counted


def read(
    path: str | Path | Iterable[str | Path],
    *,
    benchmark: str | None = None,
    model: str | None = None,
    scale: tuple[float, float] | None = None,
    format: str | None = None,
    encoding: str | None = None,
    columns: Mapping[str, str] | None = None,
    max_bad: float = 0.05,
    table: str | None = None,
    aliases: Mapping[str, str] | None = None,
    models_in: str | None = None,
    by_group: bool = False,
    baseline: str | None = None,
    split_ids: str | Path | Iterable[str | Path] = (),
    day_first: bool | None = None,
) -> pd.DataFrame:
    """The rows that `itemlake ingest` would put in `responses`, from files, folders or globs, with items' attributes.

    Battles come back as rows of `preferences`: where there is nothing else, or for `table="preferences"`.
    What was left out or needs a look gives a warning. `attrs["notes"]` also says what was found and skipped, and
    `attrs["metrics"]` gives each metric's scale and direction, and which is primary.
    """
    if scale is not None and not scale[0] < scale[1]:
        raise BadInput(f"scale={scale} should be (minimum, maximum).")
    if table not in (None, *KINDS):
        raise BadInput(f"table={table!r} is not known. Choose {' or '.join(KINDS)}.")
    options = ReadOptions(
        *(benchmark, model, format, encoding, day_first, columns or {}, MetricScale(*scale) if scale else None),
        models_in=models_in,
        by_group=by_group,
        baseline=baseline,
        split_ids=_paths(split_ids),
    )
    found = discover(_paths(path), options)
    files = [identified(file, {}) for file in found.of(*KINDS)]
    whole = survey(files, options, tables()["harness_runs"].arrow_schema.empty_table().to_pandas())
    assert whole is not None
    facts, screened = whole.facts, whole.by_table.values()
    require_few_bad(screened, max_bad)
    require_something(found, facts, sum(one.read for one in screened), sum(one.missing for one in screened))
    held = [name for name in KINDS if name in whole.by_table and whole.by_table[name].read]
    if (table := table or next(iter(held), "responses")) not in held:
        raise BadInput(f"{path} holds no {table}.")
    rows = whole.by_table[table]
    frame = rows.good[KINDS[table].columns].reset_index(drop=True)

    tabled = (read_metadata(file, "model_aliases", options) for file in found.of("model_aliases"))
    names = resolved_aliases({row.alias: row.model for one in tabled for row in one.itertuples()} | dict(aliases or {}))
    for column in {"model", "model_a", "model_b"} & set(frame) if names else ():
        frame[column] = frame[column].map(lambda name: names.get(name, name))
    items = [*carried_metadata(found, "items", options), pd.DataFrame(facts.of("item"), dtype=object)]
    metrics, skipped = settled_metrics([], facts.of("metric")), [*found.skipped, *facts.unreadable]
    cautions = [
        *remarks.what_failed(skipped),
        *["\n  ".join([f"{len(rows.bad):,} bad records were left out:", *describe(rows.bad)])] * bool(len(rows.bad)),
        *remarks.disagreements(facts),
        *remarks.reused_ids(item_conflicts(items)),
        *(f'There are also {other}, which table="{other}" gives.' for other in held if other != table),
    ]
    for caution in cautions:
        warnings.warn(caution, stacklevel=2)
    frame = _with_items(frame, [*items, *(read_metadata(file, "items", options) for file in found.of("items"))])
    frame = frame.astype({"attempts": "Int64"} if table == "responses" else {"both_bad": bool, "repeat": int})
    frame.attrs["metrics"] = metrics
    frame.attrs["notes"] = [
        *remarks.what_was_found(found, facts),
        *remarks.what_was_skipped(skipped),
        *remarks.readers_notes(facts),
        *[f"{counted(rows.missing, 'record')} had no {KINDS[table].outcome}."] * bool(rows.missing),
        *remarks.agreements(facts),
        *remarks.suggested_aliases(
            likely_aliases({names.get(one["model"], one["model"]) for one in facts.of("model")})
        ),
        *cautions,
    ]
    return frame


def _paths(paths: str | Path | Iterable[str | Path]) -> list[Path]:
    return [Path(one) for one in ([paths] if isinstance(paths, str | Path) else paths)]


def _with_items(frame: pd.DataFrame, described: list[pd.DataFrame]) -> pd.DataFrame:
    only = frame["benchmark"].iloc[0] if frame["benchmark"].nunique() == 1 else None
    described = [one if "benchmark" in one else one.assign(benchmark=only) for one in described if len(one)]
    if not described:
        return frame
    items = overlay(described, ["benchmark", "item"]).drop(columns=["file", "content_hash"], errors="ignore")
    items = items.dropna(axis=1, how="all")
    return (
        frame.merge(items, how="left", on=["benchmark", "item"], suffixes=(None, "_of_item")) if len(items) else frame
    )
