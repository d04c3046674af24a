"""The scale and direction of metrics that logs name but do not describe."""

import math
import re
from typing import Any

from itemlake.sources.options import MetricScale
from itemlake.sources.records import Metric

# By patterns of names.
_ENDS = {
    r"acc(uracy)?(_norm)?|em|(quasi_)?(prefix_)?exact_match(@\d+)?|resolved|attack_success": (0, 1),
    r"chain_of_thought_correctness|ifeval_strict_accuracy|(prompt|inst)_level_(strict|loose)_acc": (0, 1),
    r"(bleu|rouge[12l])_max": (0, 100),
    r"(bleu|rouge[12l])_diff": (-100, 100),
    r"wildbench_score": (1, 10),
}
_LOWER_IS_BETTER = (
    r"attack_success|toxic.*|.*perplexity|bits_per_byte|brier.*|[twc]er|edit_distance|.*(loss|error_rate)"
)


def scale_of(metric: Metric) -> MetricScale:
    """What the log states, or else what the metric's name tells. Failing both, the scale is left to be inferred."""
    name = metric.name.lower()
    if metric.higher_is_better is None:
        higher_is_better = not re.fullmatch(_LOWER_IS_BETTER, name)
    else:
        higher_is_better = bool(metric.higher_is_better)

    by_name = [ends for pattern, ends in _ENDS.items() if re.fullmatch(pattern, name)]
    # A log may state anything as an end.
    candidates: list[tuple[Any, Any]] = [(metric.minimum, metric.maximum), *by_name]
    for low, high in candidates:
        if isinstance(low, int | float) and isinstance(high, int | float) and 0 < high - low < math.inf:
            return MetricScale(low, high, higher_is_better)
    return MetricScale(higher_is_better=higher_is_better, inferred=True)
