"""AlpacaEval's annotations: a preference from 1 (the baseline) to 2 (the model)."""

import math
from collections.abc import Iterator
from typing import Any

from itemlake.sources.base import Format, Peek
from itemlake.sources.json_values import each_record
from itemlake.sources.logs.common import digest
from itemlake.sources.records import Battle, Item, Record

_BENCHMARK = "alpaca-eval"


def _recognises(peek: Peek) -> bool:
    return peek.is_json and {"instruction", "generator_1"} <= peek.keys


def _convert(line: int, row: dict[str, Any]) -> Iterator[Record]:
    item, preference, share, winner = digest(row["instruction"]), row["preference"], None, None
    if preference is not None and not math.isnan(preference):
        # Version 1 wrote a draw as 0.
        share = (preference or 1.5) - 1
        winner = "tie" if share == 0.5 else "ab"[share > 0.5]
    lengths = (len(row[name]) if row.get(name) else None for name in ("output_1", "output_2"))
    yield Item(_BENCHMARK, item, row.get("dataset"), row["instruction"])
    models = row["generator_1"], row["generator_2"]
    yield Battle(line, _BENCHMARK, item, *models, winner, row.get("annotator"), None, share, *lengths)


ALPACA_EVAL = Format("alpaca-eval", _recognises, lambda source: each_record(source, _convert), table="preferences")
