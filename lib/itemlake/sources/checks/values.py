"""Values as people type them."""

import json
import re
from collections.abc import Callable
from datetime import date, datetime

import dateutil.parser
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_EMPTY = {"", "na", "n/a", "#n/a", "nan", "null", "none", "nat", "<na>"}
_WORDS = {"true": 1.0, "yes": 1.0, "correct": 1.0, "false": 0.0, "no": 0.0, "incorrect": 0.0}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,3})?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/.](\d{1,2})[-/.]\d{2,4}\b")
_QUARTER = re.compile(r"(\d{4})[- ]?q([1-4])")


def as_text(values: pa.ChunkedArray) -> pa.Array:
    """Text exactly as given; a blank is null."""
    array = values.combine_chunks()
    if pa.types.is_nested(array.type):
        array = pa.array([None if one is None else json.dumps(one, default=str) for one in array.to_pylist()])
    if pa.types.is_floating(array.type):
        array = pc.if_else(pc.is_nan(array), None, array)
    array = array.cast(pa.string())
    is_blank = pc.or_(pc.utf8_is_space(array), pc.equal(array, ""))
    return pc.if_else(is_blank, None, array) if is_blank.true_count else array


def parse_number(text: str, low: float = 0.0, high: float = float("inf")) -> float:
    """NaN for an empty value. A percentage is that share of `low` to `high`, where these are finite."""
    text = text.strip().lower().replace("−", "-")
    if text in _EMPTY:
        return float("nan")
    if text in _WORDS and np.isfinite(high):
        return low + _WORDS[text] * (high - low)
    digits = text.removesuffix("%").rstrip() if np.isfinite(high) else text
    if not _NUMBER.fullmatch(digits):
        raise ValueError("is not a number")
    if _THOUSANDS_OR_DECIMAL.fullmatch(text) and low <= float(text.replace(",", "")) <= high:
        raise ValueError("could have a decimal comma or a thousands separator; write it without the comma")
    number = float(digits.replace(",", "."))
    # Rounding gives 85.1% the same bits as 0.851, so that ingesting both replaces nothing.
    return number if digits == text else round(low + number * (high - low) / 100, 12)


def parse_numbers(values: pa.Array, parse: Callable[[str], float]) -> tuple[np.ndarray, dict[str, str]]:
    """The numbers, with NaN for empty and unreadable texts, and what is wrong with each unreadable one."""
    try:
        return values.cast(pa.float64()).to_numpy(zero_copy_only=False), {}
    except pa.ArrowInvalid:
        encoded = values.dictionary_encode()
    numbers, faults = [], {}
    for text in encoded.dictionary.to_pylist():
        try:
            numbers.append(parse(text))
        except ValueError as error:
            numbers.append(float("nan"))
            faults[text] = str(error)
    return pa.array(numbers).take(encoded.indices).to_numpy(zero_copy_only=False), faults


def day_comes_first(texts: list[str]) -> bool | None:
    """What a column's own dates prove about their order, such as 25/03/2024; None if nothing."""
    pairs = [(int(match[1]), int(match[2])) for text in texts if (match := _YEAR_LAST.match(text.strip()))]
    day_first, month_first = any(first > 12 for first, _ in pairs), any(second > 12 for _, second in pairs)
    return day_first if day_first != month_first else None


def parse_date(text: str, day_first: bool | None) -> date | None:
    text = text.strip().lower()
    if text in _EMPTY:
        return None
    if quarter := _QUARTER.fullmatch(text):
        return date(int(quarter[1]), 3 * int(quarter[2]) - 2, 1)
    year_last = _YEAR_LAST.match(text)
    if year_last and day_first is None and int(year_last[1]) != int(year_last[2]):
        raise ValueError("could be day/month or month/day; pass --day-first or --month-first")
    if year_last and day_first is not None and int(year_last[2 if day_first else 1]) > 12:
        raise ValueError(f"is not {'day/month' if day_first else 'month/day'} like the others")
    try:
        # Two defaults show which parts the text left out.
        one, other = (
            dateutil.parser.parse(text.upper(), default=default, dayfirst=bool(year_last and day_first), ignoretz=True)
            for default in (datetime(2000, 1, 1), datetime(2004, 2, 1))
        )
    except (ValueError, OverflowError):
        raise ValueError("is not a date; write it as 2024-03-25") from None
    if one != other:
        raise ValueError("needs at least a year and a month; write it as 2024-03-25")
    return one.date()
