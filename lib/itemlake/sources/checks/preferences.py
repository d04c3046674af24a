"""Raw records to checked rows of `preferences`: our own columns, or LMArena's."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from itemlake.sources.base import RawBatch, ReadOptions, plain_name
from itemlake.sources.checks.rows import KINDS, Reasons, numbers
from itemlake.sources.checks.values import as_text, day_comes_first, parse_date, parse_number, parse_numbers
from itemlake.sources.json_values import parse_json
from itemlake.sources.logs.common import spoken

PREFERENCES = KINDS["preferences"].table
_BOTH_BAD = ("tie_bothbad", "both_bad", "bothbad")
_WINNERS = {"a": "a", "model_a": "a", "left": "a", "b": "b", "model_b": "b", "right": "b"} | dict.fromkeys(
    ("tie", "draw", *_BOTH_BAD), "tie"
)
_PAIRING = ["benchmark", "item", "model_a", "model_b", "judge"]
_YEAR_2200 = 7.3e9


class BattleChecker:
    """For one file, through which it counts each pairing's verdicts."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._counts: Counter[tuple[str, ...]] = Counter()

    def __call__(
        self, batch: RawBatch, columns: dict[str, pa.Array], options: ReadOptions, reasons: Reasons
    ) -> list[tuple[str, dict[str, Any]]]:
        """Parses `columns` in place. Returns the prompts that the conversations show."""
        facts = _from_conversations(batch.records, columns)
        columns["winner"], columns["both_bad"] = _winners(columns, reasons)
        for name in ("weight", "share_b", "length_a", "length_b"):
            columns[name] = numbers(
                PREFERENCES.columns[name], columns[name], reasons, 1 if name == "share_b" else 2**31
            )
        columns["time"] = _times(columns["time"], options, reasons)
        columns["source"], columns["repeat"] = pa.repeat(self._source, reasons.count), self._repeats(columns)
        return facts

    def _repeats(self, columns: dict[str, pa.Array]) -> pa.Array:
        frame = pd.DataFrame({name: columns[name].fill_null("").to_pandas() for name in _PAIRING})
        pairings = frame.groupby(_PAIRING, sort=False)
        sizes = pairings.size()
        before = np.array([self._counts[pairing] for pairing in sizes.index], dtype=np.int64)
        self._counts.update(sizes.to_dict())
        return pa.array(before[pairings.ngroup().to_numpy()] + pairings.cumcount().to_numpy() + 1)


def _winners(columns: dict[str, pa.Array], reasons: Reasons) -> tuple[pa.Array, pa.Array]:
    texts = columns["winner"]
    encoded = texts.dictionary_encode()
    words = [plain_name(text) for text in encoded.dictionary.to_pylist()]
    winners = pa.array([_WINNERS.get(word) for word in words], pa.string()).take(encoded.indices)
    for side in "ab":
        by_name = pc.if_else(pc.equal(texts, columns[f"model_{side}"]), side, None)
        # Where models are themselves called A and B, a name wins over a position.
        winners = pc.coalesce(by_name, winners)
    fault = "is not a, b, tie or one of the two models"
    reasons.add(pc.and_(texts.is_valid(), winners.is_null()), "winner", texts, fault)
    stated, faults = parse_numbers(columns["both_bad"], lambda text: parse_number(text, 0, 1))
    reasons.add_faults("both_bad", columns["both_bad"], faults)
    worded = pa.array([word in _BOTH_BAD for word in words], pa.bool_()).take(encoded.indices).fill_null(False)
    return winners, pc.or_(worded, pa.array(stated == 1))


def _times(texts: pa.Array, options: ReadOptions, reasons: Reasons) -> pa.Array:
    """Seconds or milliseconds since 1970, a time in ISO 8601, or a date in any spelling."""
    day_first = options.day_first

    def parse(text: str) -> float:
        nonlocal day_first
        try:
            moment = datetime.fromisoformat(text.strip())
        except ValueError:
            if text.replace(".", "", 1).isdigit():
                return float(text)
            day_first = day_comes_first(texts.drop_null().to_pylist()) if day_first is None else day_first
            if (day := parse_date(text, day_first)) is None:
                return np.nan
            moment = datetime(day.year, day.month, day.day)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()

    seconds, faults = parse_numbers(texts, parse)
    reasons.add_faults("time", texts, faults)
    seconds = np.where(seconds > _YEAR_2200, seconds / 1000, seconds)
    valid = (seconds > 1e8) & (seconds < _YEAR_2200)
    reasons.add(~valid & ~np.isnan(seconds), "time", texts, "is not a time; write it as 2024-03-25")
    microseconds = pa.array((np.where(valid, seconds, 0) * 1e6).round().astype(np.int64), mask=~valid)
    return microseconds.cast(PREFERENCES.columns["time"].arrow_type)


def _turns(text: str | None) -> Any:
    try:
        return parse_json(text or "[]")
    except ValueError:  # plain text, not a list of turns
        return []


def _from_conversations(records: pa.Table, columns: dict[str, pa.Array]) -> list[tuple[str, dict[str, Any]]]:
    prompts = {}
    for side in "ab":
        if f"conversation_{side}" in records.column_names:
            conversations = [_turns(text) for text in as_text(records[f"conversation_{side}"]).to_pylist()]
            lengths = pa.array([len(spoken(turns, "assistant")) or None for turns in conversations], pa.int64())
            columns[f"length_{side}"] = pc.coalesce(columns[f"length_{side}"], lengths.cast(pa.string()))
            if "item" in records.column_names:
                keys = zip(columns["benchmark"].to_pylist(), columns["item"].to_pylist(), strict=True)
                prompts = {key: spoken(turns, "user") for key, turns in zip(keys, conversations, strict=True)}
    return [("item", {"benchmark": b, "item": i, "text": text[:10_000]}) for (b, i), text in prompts.items() if text]
