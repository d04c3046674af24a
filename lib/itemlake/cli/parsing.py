"""From the text of flags to their values."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from itemlake.errors import BadInput

if TYPE_CHECKING:
    from itemlake.sources.options import MetricScale, ReadOptions


def with_columns_and_scales(
    options: "ReadOptions", columns: list[str] | None, scales: list[str] | None, lower_is_better: bool
) -> "ReadOptions":
    by_metric = _scales(scales or [], lower_is_better)
    names = dict(pair(text, "--column", "OURS=THEIRS") for text in columns or [])
    return replace(options, columns=names, scale=by_metric.pop("", None), metric_scales=by_metric)


def pair(text: str, flag: str, form: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise BadInput(f"{flag} {text}: write it as {form}.")
    return name, value


def share(text: str, flag: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = math.nan
    if not 0 <= share <= 1:
        raise BadInput(f"{flag} {text}: write a share such as 0.1, or a percentage such as 10%.")
    return share


def _scales(texts: list[str], lower_is_better: bool) -> dict[str, "MetricScale"]:
    """By metric. One that names no metric is under the empty name."""
    if lower_is_better and not texts:
        texts = ["0:1"]
    scales = {}
    for text in texts:
        metric, _, ends = text.rpartition("=")
        scales[metric] = _scale(ends, lower_is_better)
    return scales


def _scale(text: str, lower_is_better: bool) -> "MetricScale":
    from itemlake.sources.options import MetricScale

    try:
        low, high = map(float, text.split(":"))
    except ValueError:
        low = high = math.nan
    if not 0 < high - low < math.inf:
        raise BadInput(f"--scale {text}: write it as MIN:MAX with the lower number first, such as 0:100.")
    return MetricScale(low, high, not lower_is_better)
