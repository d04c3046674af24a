"""Ingesting verdicts. They have the same gate, history and undo as any record."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from itemlake.config import Config
from itemlake.errors import BadInput
from itemlake.lake.ingest.counts import Counts
from itemlake.lake.ingest.job import IngestReport
from itemlake.lake.queries.sql import query
from itemlake.lake.reviews import current_reviews, text_hash
from itemlake.lake.snapshots import pin, roll_back, transaction
from itemlake.lake.store import Store
from itemlake.lake.writing import writing
from itemlake.sources.checks.rows import KINDS
from itemlake.sources.checks.screening import describe, too_many_bad
from itemlake.sources.options import ReadOptions
from itemlake.sources.reviews import read_reviews, set_aside
from itemlake.tables import tables
from itemlake.wording import listed

_KEY = ["benchmark", "item"]
_DECISION = ["verdict", "key"]
_SUSPICIONS = """
SELECT benchmark, item, first(suspicion ORDER BY "primary" DESC) AS suspicion
FROM item_audit JOIN metrics USING (benchmark, metric) GROUP BY ALL
"""


@dataclass(frozen=True)
class _Batch:
    # The rows that have a verdict or a fault, each with any `reason` against it.
    records: pd.DataFrame
    # One for each item, in the columns of `reviews`, and which of them the lake does not already have.
    accepted: pd.DataFrame
    is_change: pd.Series
    counts: Counts

    @property
    def bad(self) -> pd.DataFrame:
        return self.records.dropna(subset="reason")


def review(
    config: Config, path: Path, options: ReadOptions, say: Callable[[str], None] = lambda stage: None
) -> IngestReport:
    Store.at(config.lake).require_existing()
    rows = read_reviews(path, options)
    with writing(config, ["ingest"], say) as store:
        roll_back(store)
        batch = _checked(store, rows)
        say("Validating with Great Expectations")
        validation = _pass_gate(batch, config.ingest.max_bad)
        benchmarks = sorted(batch.accepted["benchmark"].unique())
        report = IngestReport(None, batch.counts, benchmarks, describe(batch.bad), _notes(store, batch.accepted))
        with transaction(store) as pending:
            report.ingest_id = pending.ingest_id
            _write(store, batch, pending.ingest_id)
            pending.record = {
                **asdict(batch.counts),
                "status": "ok",
                "sources": json.dumps([str(path.resolve())], ensure_ascii=False),
                "benchmarks": json.dumps(benchmarks, ensure_ascii=False),
                "validation": validation,
            }
    return report


def _checked(store: Store, rows: pd.DataFrame) -> _Batch:
    records = rows[rows["verdict"].notna() | rows["reason"].notna()].reset_index(drop=True)
    if records.empty:
        raise BadInput(f"{rows['file'].iloc[0]} has no verdicts. Put keep, drop or rekey in its verdict column.")
    records = _with_items(store, _with_benchmarks(store, records))
    standing = current_reviews(store, pin(store))

    is_current_key = records["key"] == records["reviewed_key"]
    is_repeat = _are_among(records, standing, [*_KEY, "key"])
    set_aside(records, is_current_key & ~is_repeat, "key", "is the item's present key; put the new one in new_key")
    good = records[records["reason"].isna()]
    # Of an item's several verdicts the latest stands, if the times say which that is.
    latest = good[~(good["time"] < good.groupby(_KEY)["time"].transform("max"))]
    distinct = latest.drop_duplicates([*_KEY, *_DECISION], keep="last")
    contested = distinct[distinct.duplicated(_KEY, keep=False)]
    set_aside(records, _are_among(records, contested, _KEY), "item", "has verdicts that disagree")

    suspicions = query(store, _SUSPICIONS).to_pandas()
    accepted = distinct.drop(contested.index).merge(suspicions, how="left", on=_KEY)
    is_change = ~_are_among(accepted, standing, [*_KEY, *_DECISION, "note", "reviewer"])
    is_known = _are_among(accepted, store.frame("reviews"), _KEY)
    n_bad = int(records["reason"].count())
    counts = Counts(
        read=len(rows),
        inserted=int((~is_known).sum()),
        replaced=int((is_known & is_change).sum()),
        unchanged=int((~is_change).sum()),
        duplicate=len(records) - n_bad - len(accepted),
        missing=len(rows) - len(records),
        quarantined=n_bad,
    )
    return _Batch(records, accepted.reindex(columns=list(tables()["reviews"].columns)), is_change, counts)


def _with_benchmarks(store: Store, records: pd.DataFrame) -> pd.DataFrame:
    held = sorted({name for table in KINDS for name in store.data_files(table)["partition.benchmark"]})
    if records["benchmark"].isna().all():
        if len(held) != 1:
            raise BadInput(
                "The verdicts do not say which benchmark they are for. Add that column, or pass --benchmark."
            )
        records = records.assign(benchmark=held[0])
    set_aside(records, records["benchmark"].isna(), "benchmark", "is empty")
    set_aside(records, ~records["benchmark"].isin(held), "benchmark", f"is not in the lake, which has {listed(held)}")
    return records


def _with_items(store: Store, records: pd.DataFrame) -> pd.DataFrame:
    """With what each item is like now, by which a verdict is later known to have lapsed."""
    versions = pin(store)
    named = {name: records[name].dropna().unique().tolist() or [""] for name in _KEY}
    met = [store.pinned(table, versions, named, _KEY).group_by(_KEY).aggregate([]).to_pandas() for table in KINDS]
    items = store.pinned("items", versions, named, [*_KEY, "text", "key"]).to_pandas()
    is_known = _are_among(records, pd.concat([*met, items[_KEY]]), _KEY)
    set_aside(records, ~is_known, "item", "is not in that benchmark")
    content = items[_KEY].assign(
        reviewed_text=items["text"].map(text_hash, na_action="ignore"), reviewed_key=items["key"]
    )
    return records.merge(content.astype(object), how="left", on=_KEY)


def _are_among(rows: pd.DataFrame, others: pd.DataFrame, columns: list[str]) -> pd.Series:
    def as_tuples(table: pd.DataFrame) -> list[tuple[str, ...]]:
        return list(table[columns].astype("string").fillna("").itertuples(index=False, name=None))

    known = set(as_tuples(others))
    return pd.Series([row in known for row in as_tuples(rows)], rows.index, dtype=bool)


def _pass_gate(batch: _Batch, max_bad: float) -> str:
    """Its results, as JSON. The share of bad records is of those with a verdict, or a long queue would hide them."""
    from itemlake.lake.ingest.quality import judge_accepted, judge_batch, require_rules_kept

    few_bad = judge_batch(batch.records[["reason"]], max_bad)
    if not few_bad.success:
        raise too_many_bad(len(batch.bad), len(batch.records), max_bad, describe(batch.bad))
    rules = judge_accepted(batch.accepted, tables()["reviews"])
    require_rules_kept(rules, tables()["reviews"])
    return json.dumps({"success": True, "results": [check.as_json() for check in (few_bad, *rules)]})


def _notes(store: Store, accepted: pd.DataFrame) -> list[str]:
    rekeyed = accepted[accepted["verdict"] == "rekey"]
    if rekeyed.empty:
        return []
    named = {name: rekeyed[name].unique().tolist() for name in _KEY}
    answered = store.pinned("responses", pin(store), named, [*_KEY, "answer"]).drop_null().to_pandas()
    bare = rekeyed["item"][~_are_among(rekeyed, answered.drop_duplicates(_KEY), _KEY)].tolist()
    return [f"No answers are stored to regrade {listed(bare)}, so the edition drops them."] if bare else []


def _write(store: Store, batch: _Batch, ingest_id: str) -> None:
    if len(batch.bad):
        store.append("quarantine", batch.bad.assign(ingest_id=ingest_id)[list(tables()["quarantine"].columns)])
    new = batch.accepted[batch.is_change]
    if len(new):
        new = new.assign(ingest_id=ingest_id, time=new["time"].fillna(datetime.now(UTC)))
        rows = [*store.dataset("reviews").to_table().to_pylist(), *new.to_dict("records")]
        store.replace("reviews", pd.DataFrame(rows).drop_duplicates(_KEY, keep="last"))
