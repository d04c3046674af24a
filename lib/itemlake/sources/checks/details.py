"""A response's cost, tokens, seconds and status.

They never spoil a score. A value that cannot be read is left empty with a note, since a table may use one of these
names for something else.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from itemlake.provenance import AMOUNTS, ERRORED, INVALIDATED, SCORED, TIMED_OUT, TRUNCATED
from itemlake.sources.checks.rows import KINDS, Reasons, numbers
from itemlake.sources.checks.values import meanings_of
from itemlake.sources.fact_kinds import Fact, NoteFact, TallyFact, UnscoredFact
from itemlake.tables import tables

# By the plain name of what the file says. A test that failed was scored like one that passed.
_STATUSES = {
    **dict.fromkeys(("scored", "ok", "success", "done", "completed", "pass", "passed", "fail", "failed"), SCORED),
    **dict.fromkeys(("errored", "error", "exception", "crashed"), ERRORED),
    **dict.fromkeys(("timed_out", "timeout", "time_out", "timedout"), TIMED_OUT),
    **dict.fromkeys(("truncated", "length", "max_tokens"), TRUNCATED),
    "invalidated": INVALIDATED,
}
_OF_A_RUN = ["benchmark", "model", "condition", "setup", "status"]


def check_details(columns: dict[str, pa.Array]) -> list[Fact]:
    """Parses `columns` in place. An invalidated response loses its score."""
    notes: list[Fact] = []
    for name in (*AMOUNTS, "status"):
        declared = KINDS["responses"].table.columns[name]
        texts = columns[name]
        faults = Reasons(len(texts))
        if texts.null_count == len(texts):
            columns[name] = pa.nulls(len(texts), declared.arrow_type)
        elif name == "status":
            columns[name] = _statuses(texts, faults)
            is_invalidated = pc.equal(columns[name], INVALIDATED).fill_null(False)
            columns["score"] = pc.if_else(is_invalidated, None, columns["score"])
        else:
            columns[name] = numbers(declared, _plain_numbers(texts, is_whole=declared.type == "integer"), faults)
        if faults.by_row:
            notes.append(NoteFact(f"Some values are left empty: {next(iter(faults.by_row.values()))}."))
    return notes


def _plain_numbers(texts: pa.Array, is_whole: bool) -> pa.Array:
    """Without a dollar sign, or separators that can only be of thousands: those in a count, or before a point."""
    texts = pc.utf8_trim(texts, "$ ")
    separator = "[,. \u00a0\u202f]" if is_whole else ","
    fraction = r"([.,]0)?" if is_whole else r"\.\d+"
    is_grouped = pc.match_substring_regex(texts, rf"^[1-9]\d{{0,2}}({separator}\d{{3}})+{fraction}$")
    return pc.if_else(is_grouped, pc.replace_substring_regex(texts, rf"{separator}(\d{{3}})", r"\1"), texts)


def _statuses(texts: pa.Array, faults: Reasons) -> pa.Array:
    statuses = meanings_of(texts, _STATUSES)
    is_unknown = pc.and_(texts.is_valid(), statuses.is_null())
    faults.add(is_unknown, "status", texts, "is not scored, errored, timed out, truncated or invalidated")
    return statuses


def status_facts(checked: pa.Table, metrics_as_given: pa.Array | None) -> list[Fact]:
    """A tally of the sound rows by run and status, and those of them that went wrong and have no score."""
    if checked["status"].null_count == len(checked):
        return []
    names = [name for name in tables()["unscored"].columns if name != "ingest_id"]
    rows = checked.select([*names, "run", "score", "line"])
    # A response that names no metric has none, where a score that names none has the default.
    metrics = pa.nulls(len(rows), pa.string()) if metrics_as_given is None else metrics_as_given
    rows = rows.set_column(names.index("metric"), "metric", metrics)
    if checked["reason"].null_count < len(checked):
        rows = rows.filter(checked["reason"].is_null())

    facts = _tallies(rows)
    is_unscored = pc.and_(rows["score"].is_null(), pc.not_equal(rows["status"], SCORED))
    if np.any(is_unscored.fill_null(False)):
        for row in rows.filter(is_unscored).drop_columns("score").to_pylist():
            line = row.pop("line")
            facts.append(UnscoredFact(row | {"source": f"{row['source']}:{line}"}))
    return facts


def _tallies(rows: pa.Table) -> list[Fact]:
    """A response has a row for each of its metrics, and counts once."""
    responses = pc.binary_join_element_wise(rows["item"], rows["trial"], "\0")
    groups = rows.append_column("response", responses).group_by(_OF_A_RUN, use_threads=False)
    totals = groups.aggregate([("response", "count_distinct"), ("score", "max"), ("line", "min")])
    return [TallyFact(*row.values()) for row in totals.to_pylist()]
