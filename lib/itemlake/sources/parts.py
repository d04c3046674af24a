"""One part of one file to checked rows. This is what runs on Spark's executors."""

import json
from collections.abc import Iterator
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from itemlake.errors import BadInput
from itemlake.sources.base import ReadOptions
from itemlake.sources.checks.preferences import BattleChecker
from itemlake.sources.checks.responses import check_responses
from itemlake.sources.checks.rows import KINDS, Reasons, checked_table, side_rows, with_keys
from itemlake.sources.checks.values import as_text
from itemlake.sources.files import File, raw_batches
from itemlake.sources.tabular.columns import require_columns, required_columns

UNREADABLE = "unreadable"


class PartReader:
    """Every model's log repeats the same items, so a reader passes each on only once."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._items_passed: set[int] = set()

    def read(self, file: File, part: int | None = None, shown_as: str | None = None) -> Iterator[pa.Table]:
        """A file that fails says so in a fact, and the rows that it gave before are then dropped."""
        kind, name = KINDS[file.table], shown_as or str(file)
        facts: list[tuple[str, dict[str, Any]]] = []
        try:
            yield from self._rows(file, part, name, facts)
        except BadInput as error:
            facts = [(UNREADABLE, {"reason": str(error).replace(str(file.path), name.partition(" [")[0])})]
        stated = dict.fromkeys((fact, json.dumps(values, ensure_ascii=False)) for fact, values in facts)
        fresh = [one for one in stated if one[0] != "item" or hash(one) not in self._items_passed]
        self._items_passed.update(hash(one) for one in fresh if one[0] == "item")
        yield side_rows(kind, name, fact=[fact for fact, _ in fresh], record=[text for _, text in fresh])

    def _rows(self, file: File, part: int | None, name: str, facts: list[Any]) -> Iterator[pa.Table]:
        kind, options = KINDS[file.table], self._options
        check = check_responses if file.table == "responses" else BattleChecker(file.identity or "")
        for batch in raw_batches(file, options, part):
            facts += batch.facts
            if len(batch.lines):
                require_columns(file.path, batch.records, required_columns(kind.table, options))
                present = batch.records.column_names
                texts = {column: as_text(batch.records[column]) for column in kind.columns if column in present}
                reasons = Reasons(len(batch.lines))
                columns = with_keys(kind, texts, options, reasons)
                facts += check(batch, columns, options, reasons)
                if file.is_log and "run" in present:
                    columns["run"] = batch.records["run"]
                models = (
                    columns[side].unique().drop_null() for side in ("model", "model_a", "model_b") if side in columns
                )
                facts += [("model", {"model": model}) for names in models for model in names.to_pylist()]
                is_blank = reduce(pc.and_, (column.is_null() for column in texts.values()))
                checked = checked_table(kind, name, batch, columns, reasons)
                yield checked.filter(pc.invert(is_blank)) if is_blank.true_count else checked
            if batch.broken:
                lines, causes, raws = zip(*batch.broken, strict=True)
                yield side_rows(kind, name, line=lines, reason=causes, record=raws)
