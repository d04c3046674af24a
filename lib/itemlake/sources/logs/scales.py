"""The scale and direction of metrics that logs name but do not describe."""

import math
import re

from itemlake.sources.base import MetricScale
from itemlake.sources.records import Metric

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
    name = metric.name.lower()
    upward = not re.fullmatch(_LOWER_IS_BETTER, name) if metric.higher_is_better is None else metric.higher_is_better
    ends = [(metric.minimum, metric.maximum), *(ends for names, ends in _ENDS.items() if re.fullmatch(names, name))]
    for low, high in ends:
        if isinstance(low, int | float) and isinstance(high, int | float) and 0 < high - low < math.inf:
            return MetricScale(low, high, bool(upward))
    return MetricScale(higher_is_better=bool(upward), inferred=True)
