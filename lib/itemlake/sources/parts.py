"""One part of one file to checked rows. This is what runs on Spark's executors."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from itemlake.errors import BadInput, Unreadable
from itemlake.provenance import AMOUNTS
from itemlake.sources.checks.details import status_facts
from itemlake.sources.checks.preferences import BattleChecker
from itemlake.sources.checks.responses import check_responses
from itemlake.sources.checks.rows import KINDS, Kind, Reasons, checked_table, side_rows, with_keys
from itemlake.sources.checks.trials import TrialNumberer
from itemlake.sources.checks.values import as_text
from itemlake.sources.fact_kinds import Fact, ItemFact, ModelFact, UnreadableFact
from itemlake.sources.files import File, raw_batches, without_sheet
from itemlake.sources.model_names import MODEL_COLUMNS
from itemlake.sources.options import ReadOptions
from itemlake.sources.raw import RawBatch
from itemlake.sources.records import Broken
from itemlake.sources.tabular.columns import require_columns, required_columns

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
        checker = _FileChecker(file, name, self._options)
        facts = checker.facts
        try:
            yield from checker.rows(part)
        except BadInput as error:
            facts = [UnreadableFact(str(error).replace(str(file.path), without_sheet(name)))]
        yield self._fact_rows(KINDS[file.table], name, facts)

    def _fact_rows(self, kind: Kind, name: str, facts: list[Fact]) -> pa.Table:
        rows = dict.fromkeys((fact.kind, fact.to_json()) for fact in facts if self._is_news(fact))
        return side_rows(kind, name, fact=[fact_kind for fact_kind, _ in rows], record=[record for _, record in rows])

    def _is_news(self, fact: Fact) -> bool:
        if not isinstance(fact, ItemFact):
            return True
        described = (fact.benchmark, fact.item, fact.subtask, fact.text, fact.key, fact.content_hash)
        mark = hash((*described, *fact.attributes.items()))
        is_news = mark not in self._items_passed
        self._items_passed.add(mark)
        return is_news


class _FileChecker:
    """Checks the batches of one file in order, and gathers their `facts`."""

    def __init__(self, file: File, name: str, options: ReadOptions) -> None:
        self.facts: list[Fact] = []
        self._file = file
        self._name = name
        self._options = options
        self._kind = KINDS[file.table]
        self._has_responses = file.table == "responses"
        self._check: _Check = check_responses if self._has_responses else BattleChecker(file.identity or "")
        self._trials = TrialNumberer(file.identity or "") if self._has_responses and options.number_trials else None

    def rows(self, part: int | None) -> Iterator[pa.Table]:
        for number, batch in enumerate(raw_batches(self._file, self._options, part)):
            self.facts.extend(batch.facts)
            if len(batch.lines):
                checked = self._checked(batch)
                if number == 0 and not part:
                    self._require_results(checked)
                yield checked
            if batch.broken:
                yield _broken_rows(self._kind, self._name, batch.broken)

    def _checked(self, batch: RawBatch) -> pa.Table:
        kind = self._kind
        require_columns(self._file.path, batch.records, required_columns(kind.table, self._options))
        present = batch.records.column_names
        texts = {name: as_text(batch.records[name]) for name in kind.columns if name in present and name != "source"}

        reasons = Reasons(len(batch.lines))
        columns = with_keys(kind, texts, self._options, reasons)
        self.facts.extend(self._check(batch, columns, self._options, reasons))
        self.facts.extend(_models_in(columns))
        if self._has_responses:
            self._add_origin(batch, columns, has_trials="trial" in texts)

        checked = checked_table(kind, self._name, batch, columns, reasons)
        if self._has_responses:
            self.facts.extend(status_facts(checked, texts.get("metric")))
        return _without_blank_rows(checked, texts)

    def _add_origin(self, batch: RawBatch, columns: dict[str, pa.Array], has_trials: bool) -> None:
        """Each row's file and run. The line joins the file last of all, since a text for each row is costly to move."""
        columns["source"] = pa.repeat(str(self._file.resolved()), len(batch.lines))
        if self._trials:
            self._trials.number(columns, has_trials)
        if self._file.is_log and "run" in batch.records.column_names:
            columns["run"] = batch.records["run"]
        elif self._trials:
            self.facts.extend(self._trials.name_runs(columns))

    def _require_results(self, first: pa.Table) -> None:
        """A stray table, such as a leaderboard, may have our columns. Its bad rows must not stop the other files."""
        count_bad = len(first) - first["reason"].null_count
        if count_bad > self._file.most_bad * len(first):
            example = first.filter(first["reason"].is_valid()).slice(0, 1).to_pylist()[0]
            raise Unreadable(
                f"{self._file.path}, line {example['line']}: {example['reason']}. Most of its records are bad."
            )


def _models_in(columns: dict[str, pa.Array]) -> Iterator[ModelFact]:
    for name in MODEL_COLUMNS:
        if name in columns:
            yield from map(ModelFact, columns[name].unique().drop_null().to_pylist())


def _without_blank_rows(checked: pa.Table, texts: dict[str, pa.Array]) -> pa.Table:
    """A row with nothing in any of our columns is spacing, and not a bad record."""
    is_blank = reduce(pc.and_, (column.is_null() for name, column in texts.items() if name not in AMOUNTS))
    return checked.filter(pc.invert(is_blank)) if is_blank.true_count else checked


def _broken_rows(kind: Kind, name: str, broken: list[Broken]) -> pa.Table:
    lines, reasons, raw_texts = zip(*broken, strict=True)
    return side_rows(kind, name, line=lines, reason=reasons, record=raw_texts)
