"""`itemlake.read`: files to a DataFrame, with no lake."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from itemlake.errors import BadInput
from itemlake.provenance import Provenance
from itemlake.sources import remarks
from itemlake.sources.catalogue import carried_metadata, item_conflicts, settled_metrics, worst_score
from itemlake.sources.checks.rows import KINDS
from itemlake.sources.checks.screening import describe, places_of
from itemlake.sources.discovery import Discovery, discover
from itemlake.sources.fact_kinds import EstimateFact, ItemFact, MetricFact, ModelFact
from itemlake.sources.facts import Row
from itemlake.sources.histories import declared_subsets, last_times, own_estimates, settings_by_setup
from itemlake.sources.metadata import overlay, read_metadata
from itemlake.sources.model_names import likely_aliases, resolved_aliases, with_aliases_applied
from itemlake.sources.options import MetricScale, ReadOptions
from itemlake.sources.survey import Survey, identified, require_few_bad, require_something, survey
from itemlake.sources.unscored import require_known_rule, with_errors
from itemlake.tables import tables
from itemlake.wording import counted

_ITEM_KEY = ["benchmark", "item"]
# The columns that pandas made floats or objects of, because some of the checked rows left them empty.
_DTYPES = {
    "responses": {"attempts": "Int64", "input_tokens": "Int64", "output_tokens": "Int64"},
    "preferences": {"both_bad": "bool", "repeat": "int64"},
}


@dataclass(frozen=True)
class Reading:
    frame: pd.DataFrame
    # What was left out or needs a look.
    cautions: list[str]
    # What the readers say of single files.
    readers_notes: list[str]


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
    number_trials: bool = False,
    errors: str = "as-scored",
) -> pd.DataFrame:
    """The rows that `itemlake ingest` would put in `responses`, from files, folders or globs, with items' attributes.

    Battles come back as rows of `preferences`: where there is nothing else, or for `table="preferences"`.
    What was left out or needs a look gives a warning. `attrs["notes"]` also says what was found and skipped, and
    `attrs["metrics"]` gives each metric's scale and direction, and which is primary.

    `errors` says how responses that errored or timed out count: `as-scored` by the harness, `wrong`, or `missing`.
    """
    if scale is not None and not scale[0] < scale[1]:
        raise BadInput(f"scale={scale} should be (minimum, maximum).")
    if table not in (None, *KINDS):
        raise BadInput(f"table={table!r} is not known. Choose {' or '.join(KINDS)}.")
    options = ReadOptions(
        benchmark=benchmark,
        model=model,
        format=format,
        encoding=encoding,
        day_first=day_first,
        columns=columns or {},
        scale=MetricScale(*scale) if scale else None,
        models_in=models_in,
        by_group=by_group,
        baseline=baseline,
        split_ids=_paths(split_ids),
        number_trials=number_trials,
    )
    reading = read_files(_paths(path), options, max_bad=max_bad, table=table, aliases=aliases, errors=errors)
    for caution in reading.cautions:
        warnings.warn(caution, stacklevel=2)
    return reading.frame


def read_files(
    paths: list[Path],
    options: ReadOptions,
    *,
    max_bad: float,
    table: str | None,
    errors: str,
    aliases: Mapping[str, str] | None = None,
) -> Reading:
    require_known_rule(errors)
    found = discover(paths, options, max_bad=max_bad)
    whole = _accepted_survey(found, options, max_bad)
    held = _tables_held(whole)
    if table is None:
        table = held[0] if held else "responses"
    if table not in held:
        raise BadInput(f"{', '.join(map(str, paths))} holds no {table}.")

    model_names = resolved_aliases(_aliases_in_files(found, options) | dict(aliases or {}))
    items_in_records = carried_metadata(found, "items", options)
    items_in_records.append(pd.DataFrame(whole.facts.of(ItemFact.kind), dtype=object))
    metrics = settled_metrics([], whole.facts.of(MetricFact.kind))

    cautions = _cautions(found, whole, table, items_in_records)
    frame = _good_rows(whole, table, model_names).astype(_DTYPES[table])
    provenance = Provenance()
    if table == "responses":
        frame, provenance = _with_provenance(frame, whole, metrics, errors, model_names)
    items_in_files = [read_metadata(file, "items", options) for file in found.of("items")]
    frame = _with_items(frame, [*items_in_records, *items_in_files])
    frame.attrs["metrics"] = metrics
    frame.attrs["notes"] = [*_notes(found, whole, table, model_names), *cautions]
    return Reading(provenance.onto(frame), cautions, remarks.readers_notes(whole.facts))


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Frames that `read` gave, as one that knows all their runs and metrics. The first to state a metric decides it."""
    metrics: dict[tuple[str, str], Row] = {}
    for frame in frames:
        for row in frame.attrs["metrics"]:
            first = metrics.setdefault((row["benchmark"], row["metric"]), dict(row))
            if row["minimum"] is None:
                first.update(minimum=None, maximum=None)
    # A column that is empty in one frame must not decide its type in the whole.
    rows = pd.concat([frame.dropna(axis=1, how="all") for frame in frames if len(frame)], ignore_index=True)
    rows.attrs = {"metrics": list(metrics.values())}
    return Provenance.joined(frames).onto(rows)


def _paths(paths: str | Path | Iterable[str | Path]) -> list[Path]:
    if isinstance(paths, str | Path):
        return [Path(paths)]
    return [Path(path) for path in paths]


def _accepted_survey(found: Discovery, options: ReadOptions, max_bad: float) -> Survey:
    """Reads every record, and refuses what an ingest into an empty lake would refuse."""
    files = [identified(file, options, earlier={}) for file in found.of(*KINDS)]
    whole = survey(files, options, _no_runs())
    assert whole is not None  # it was given no limit

    screened = whole.by_table.values()
    require_few_bad(screened, max_bad)
    count_read = sum(rows.read for rows in screened)
    count_missing = sum(rows.missing for rows in screened)
    require_something(found, whole.facts, count_read, count_missing)
    return whole


def _no_runs() -> pd.DataFrame:
    return tables()["harness_runs"].arrow_schema.empty_table().to_pandas()


def _tables_held(whole: Survey) -> list[str]:
    """Those of which a record was read, responses first."""
    return [name for name in KINDS if name in whole.by_table and whole.by_table[name].read]


def _aliases_in_files(found: Discovery, options: ReadOptions) -> dict[str, str]:
    aliases: dict[str, str] = {}
    for file in found.of("model_aliases"):
        rows = read_metadata(file, "model_aliases", options)
        aliases.update(zip(rows["alias"], rows["model"], strict=True))
    return aliases


def _good_rows(whole: Survey, table: str, model_names: dict[str, str]) -> pd.DataFrame:
    """In the table's own columns, with each alias replaced by its model's name."""
    good = whole.by_table[table].good.reset_index(drop=True)
    frame = good[KINDS[table].columns]
    if table == "responses":
        frame = frame.assign(source=places_of(good))
    return with_aliases_applied(frame, model_names)


def _with_provenance(
    frame: pd.DataFrame, whole: Survey, metrics: list[Row], errors: str, model_names: dict[str, str]
) -> tuple[pd.DataFrame, Provenance]:
    """The rows with errors counted as asked, and what is known of their runs."""
    numbering = whole.facts.numbering(_no_runs())
    unscored = with_aliases_applied(whole.facts.unscored(numbering), model_names)
    worst_scores = {(row["benchmark"], row["metric"]): worst_score(row) for row in metrics}
    frame, left_out = with_errors(frame, unscored, errors, worst_scores)
    runs = with_aliases_applied(pd.DataFrame(numbering.new_runs, columns=_no_runs().columns), model_names)
    estimates = pd.DataFrame(whole.facts.of(EstimateFact.kind), columns=list(tables()["run_estimates"].columns))
    return frame, Provenance(
        settings_by_setup(runs),
        last_times(runs),
        left_out,
        subsets=declared_subsets(runs),
        estimates=own_estimates(with_aliases_applied(estimates, model_names)),
    )


def _with_items(frame: pd.DataFrame, descriptions: list[pd.DataFrame]) -> pd.DataFrame:
    """Adds the columns that describe each row's item. A later description overrides an earlier one."""
    descriptions = [rows for rows in descriptions if len(rows)]
    if not descriptions:
        return frame

    # Items need not name their benchmark where there is only one.
    sole_benchmark = frame["benchmark"].iloc[0] if frame["benchmark"].nunique() == 1 else None
    descriptions = [rows if "benchmark" in rows else rows.assign(benchmark=sole_benchmark) for rows in descriptions]

    items = overlay(descriptions, _ITEM_KEY)
    items = items.drop(columns=["file", "content_hash"], errors="ignore").dropna(axis=1, how="all")
    if not len(items):
        return frame
    return frame.merge(items, how="left", on=_ITEM_KEY, suffixes=(None, "_of_item"))


def _cautions(found: Discovery, whole: Survey, table: str, items: list[pd.DataFrame]) -> list[str]:
    """What was left out or needs a look."""
    cautions = remarks.what_failed([*found.skipped, *whole.facts.unreadable])
    bad = whole.by_table[table].bad
    if len(bad):
        cautions.append("\n  ".join([f"{len(bad):,} bad records were left out:", *describe(bad)]))
    cautions += remarks.broken(whole.facts)
    cautions += remarks.disagreements(whole.facts)
    cautions += remarks.reused_ids(item_conflicts(items))
    for other in _tables_held(whole):
        if other != table:
            cautions.append(f'There are also {other}, which table="{other}" gives.')
    return cautions


def _notes(found: Discovery, whole: Survey, table: str, model_names: dict[str, str]) -> list[str]:
    """What is worth knowing, but not worth a warning."""
    facts = whole.facts
    notes = remarks.what_was_found(found, facts)
    notes += remarks.what_was_skipped(found.skipped)
    notes += remarks.unused_columns(found)
    notes += remarks.readers_notes(facts)
    notes += remarks.gone_wrong(facts)
    notes += remarks.several_setups(facts, _no_runs())
    missing = whole.by_table[table].missing
    if missing:
        notes.append(f"{counted(missing, 'record')} had no {KINDS[table].outcome}.")
    notes += remarks.agreements(facts)
    models = {model_names.get(fact.model, fact.model) for _, fact in facts.with_files(ModelFact)}
    notes += remarks.suggested_aliases(likely_aliases(models))
    return notes
