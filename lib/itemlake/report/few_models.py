"""Saying once what more models would add, in place of a reason for each analysis that wants them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from itemlake.analyses import ANALYSES
from itemlake.analyses.base import Reward
from itemlake.lake.results import FitRecord, diagnostics_of
from itemlake.wording import FEW_MODELS

# These run on any number of models, and then say at length that they could do nothing.
_HOLLOW = {"lineages"}


@dataclass(frozen=True)
class Shortage:
    # None if no benchmark has few models.
    sentence: str | None
    # The fits whose reasons it does not stand for.
    others: list[FitRecord]


def shortage_in(fits: Sequence[FitRecord]) -> Shortage:
    counts: dict[tuple[str, str], int] = defaultdict(int)
    for fit in fits:
        key = fit.benchmark, fit.metric
        counts[key] = max(counts[key], diagnostics_of(fit).get("n_models") or 0)

    rewards: set[Reward] = set()
    sizes = set()
    others = []
    for fit in fits:
        count = counts[fit.benchmark, fit.metric]
        reward = ANALYSES[fit.analysis].reward if fit.analysis in ANALYSES else None
        gave_nothing = fit.status == "skipped" or (fit.status == "ok" and fit.analysis in _HOLLOW)
        if reward and gave_nothing and 0 < count <= FEW_MODELS and count < reward.least_models:
            rewards.add(reward)
            sizes.add(count)
        else:
            others.append(fit)
    return Shortage(_sentence(rewards, sizes) if rewards else None, others)


def _sentence(rewards: set[Reward], sizes: set[int]) -> str:
    by_size = defaultdict(list)
    for reward in sorted(rewards, key=lambda reward: (reward.least_models, reward.gives)):
        by_size[reward.least_models].append(reward.gives)
    steps = [
        f"from {size}, {' and '.join(gives) if len(gives) == 2 else ', '.join(gives)}"
        for size, gives in by_size.items()
    ]
    now = f"{min(sizes)}" if len(sizes) == 1 else f"{min(sizes)} to {max(sizes)}"
    return f"More models on a benchmark (now {now}) would add: {'; '.join(steps)}."
