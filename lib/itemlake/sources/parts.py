"""One part of one file to checked rows. This is what runs on Spark's executors."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from itemlake.errors import BadInput
from itemlake.sources.checks.preferences import BattleChecker
from itemlake.sources.checks.responses import check_responses
from itemlake.sources.checks.rows import KINDS, Kind, Reasons, checked_table, side_rows, with_keys
from itemlake.sources.checks.values import as_text
from itemlake.sources.fact_kinds import Fact, ItemFact, ModelFact, UnreadableFact
from itemlake.sources.files import File, raw_batches, without_sheet
from itemlake.sources.options import ReadOptions
from itemlake.sources.raw import RawBatch
from itemlake.sources.records import Broken
from itemlake.sources.tabular.columns import require_columns, required_columns

MODEL_COLUMNS = ("model", "model_a", "model_b")

# Parses a batch's columns in place, adds to the reasons against its records, and returns what it learnt.
_Check: TypeAlias = Callable[[RawBatch, dict[str, pa.Array], ReadOptions, Reasons], list[Fact]]


class PartReader:
    """Reads one part after another. Every model's log repeats the same items, so it passes each on only once."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        # Hashes, because the items' texts would fill the memory.
        self._items_passed: set[int] = set()

    def read(self, file: File, part: int | None = None, shown_as: str | None = None) -> Iterator[pa.Table]:
        """Tables of checked rows, and last a table of facts. `shown_as` is the file's name in rows and messages.

        A file that fails says so in a fact, and whoever gathers the rows then drops those that it gave before.
        """
        name = shown_as or str(file)
        facts: list[Fact] = []
        try:
            yield from self._rows(file, part, name, facts)
        except BadInput as error:
            facts = [UnreadableFact(str(error).replace(str(file.path), without_sheet(name)))]
        yield self._fact_rows(KINDS[file.table], name, facts)

    def _rows(self, file: File, part: int | None, name: str, facts: list[Fact]) -> Iterator[pa.Table]:
        """Adds to `facts` as it goes."""
        check: _Check = check_responses if file.table == "responses" else BattleChecker(file.identity or "")
        for batch in raw_batches(file, self._options, part):
            facts.extend(batch.facts)
            if len(batch.lines):
                yield self._checked(file, name, batch, check, facts)
            if batch.broken:
                yield _broken_rows(KINDS[file.table], name, batch.broken)

    def _checked(self, file: File, name: str, batch: RawBatch, check: _Check, facts: list[Fact]) -> pa.Table:
        kind = KINDS[file.table]
        require_columns(file.path, batch.records, required_columns(kind.table, self._options))
        present = batch.records.column_names
        texts = {column: as_text(batch.records[column]) for column in kind.columns if column in present}

        reasons = Reasons(len(batch.lines))
        columns = with_keys(kind, texts, self._options, reasons)
        facts.extend(check(batch, columns, self._options, reasons))
        facts.extend(_models_in(columns))
        if file.is_log and "run" in present:
            columns["run"] = batch.records["run"]

        checked = checked_table(kind, name, batch, columns, reasons)
        return _without_blank_rows(checked, texts)

    def _fact_rows(self, kind: Kind, name: str, facts: list[Fact]) -> pa.Table:
        fact_kinds = []
        records = []
        for fact_kind, record in dict.fromkeys((fact.kind, fact.to_json()) for fact in facts):
            if fact_kind == ItemFact.kind:
                if hash(record) in self._items_passed:
                    continue
                self._items_passed.add(hash(record))
            fact_kinds.append(fact_kind)
            records.append(record)
        return side_rows(kind, name, fact=fact_kinds, record=records)


def _models_in(columns: dict[str, pa.Array]) -> Iterator[ModelFact]:
    for name in MODEL_COLUMNS:
        if name in columns:
            yield from map(ModelFact, columns[name].unique().drop_null().to_pylist())


def _without_blank_rows(checked: pa.Table, texts: dict[str, pa.Array]) -> pa.Table:
    """A row with nothing in any of our columns is spacing, and not a bad record."""
    is_blank = reduce(pc.and_, (column.is_null() for column in texts.values()))
    return checked.filter(pc.invert(is_blank)) if is_blank.true_count else checked


def _broken_rows(kind: Kind, name: str, broken: list[Broken]) -> pa.Table:
    lines, reasons, raw_texts = zip(*broken, strict=True)
    return side_rows(kind, name, line=lines, reason=reasons, record=raw_texts)
