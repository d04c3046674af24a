"""Raw records to checked rows of `responses`."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from itemlake.sources.base import RawBatch, ReadOptions
from itemlake.sources.checks.rows import KINDS, Reasons, numbers
from itemlake.sources.checks.values import parse_number, parse_numbers

RESPONSES = KINDS["responses"].table


def check_responses(
    batch: RawBatch, columns: dict[str, pa.Array], options: ReadOptions, reasons: Reasons
) -> list[tuple[str, dict[str, Any]]]:
    """Parses `columns` in place. Returns a fact for each metric: the scale that it was held to, and its extremes."""
    columns["attempts"] = numbers(RESPONSES.columns["attempts"], columns["attempts"], reasons)
    texts = columns["score"]
    scores, scaled = np.full((2, len(texts)), np.nan)
    benchmarks, metrics = (columns[name].fill_null("").dictionary_encode() for name in ("benchmark", "metric"))
    codes = benchmarks.indices.to_numpy().astype(np.int64) * len(metrics.dictionary) + metrics.indices.to_numpy()
    _, first_rows, pairs = np.unique(codes, return_index=True, return_inverse=True)
    names = [(benchmarks[row].as_py(), metrics[row].as_py()) for row in first_rows]
    scales = [options.scale_of(*name, batch.scales.get(name)) for name in names]
    for scale in dict.fromkeys(scales):
        rows = np.array([one == scale for one in scales])[pairs]
        low, high = (0, 1) if scale.inferred else (scale.minimum, scale.maximum)
        scores[rows], faults = parse_numbers(texts.filter(rows), partial(parse_number, low=low, high=high))
        reasons.add_faults("score", texts, faults, rows)
        if scale.inferred:
            scaled[rows] = np.where(np.isnan(scores[rows]), np.nan, 0)
            reasons.add(rows & np.isinf(scores), "score", texts, "is not finite")
        else:
            # Sums in floating point can overshoot the end of a scale by a hair.
            scores[rows] = np.where((scores[rows] > high) & (scores[rows] < high + 1e-9), high, scores[rows])
            scaled[rows] = (scores[rows] - low) / (high - low)
            outside = f"is outside the scale {low:g} to {high:g} (declare another with --scale MIN:MAX)"
            reasons.add(rows & ((scaled < 0) | (scaled > 1)), "score", texts, outside)
    columns["score"], columns["scaled_score"] = pa.array(scores, from_pandas=True), pa.array(scaled, from_pandas=True)

    good = ~np.isnan(scores)
    good[list(reasons.by_row)] = False
    lowest, highest = np.full(len(names), np.inf), np.full(len(names), -np.inf)
    np.minimum.at(lowest, pairs[good], scores[good])
    np.maximum.at(highest, pairs[good], scores[good])
    order = {name: position for position, name in enumerate(batch.scales or sorted(names))}
    return [
        (
            "metric",
            dict(benchmark=name[0], metric=name[1], lowest=low, highest=high, order=order[name], **asdict(scale)),
        )
        for name, scale, low, high in zip(names, scales, lowest.tolist(), highest.tolist(), strict=True)
        if low <= high
    ]
