"""What the reader of a result of `invariance` should doubt."""

from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from itemlake.measure.core.warnings import Warnings
from itemlake.measure.invariance.contrast import Comparison
from itemlake.measure.invariance.options import Options
from itemlake.measure.invariance.pairs import Refusal
from itemlake.wording import counted

# With more effective lineages than this for each model, the lineages are as good as unknown.
_UNCLUSTERED_FROM = 0.9
_MOST_NEAR_COPIES = 0.2
# Where a gap of this share of the scale would be missed, the tests of single items have little power.
_WIDE_GAP = 0.4
_LEAST_SHARED_SHARE = 0.9
# How many names a message lists.
_GROUPS_LISTED = 8
_ITEMS_LISTED = 5


def not_tested(refusals: list[Refusal]) -> list[str]:
    """A message for each reason."""
    by_reason = defaultdict(list)
    for refusal in refusals:
        by_reason[refusal.reason].append(refusal.focal)
    return [f"Not tested: {_listed(groups)}. {reason}" for reason, groups in by_reason.items()]


def cautions_about(summary: pd.DataFrame, comparisons: list[Comparison], n_items: int, options: Options) -> Warnings:
    """`summary` has a row for each of `comparisons`."""
    return Warnings(
        _doubts_about_independence(summary, options),
        _limits(summary, comparisons, n_items),
        _what_did_not_settle(comparisons),
    )


def _doubts_about_independence(summary: pd.DataFrame, options: Options) -> Warnings:
    n_lineages = summary["lineages_reference"] + summary["lineages_focal"]
    n_models = summary["n_reference"] + summary["n_focal"]
    as_if_independent = (n_lineages > _UNCLUSTERED_FROM * n_models) & ~summary["lineages_inferred"]
    copies = summary.loc[as_if_independent, "near_copy_share"].max()
    warnings = Warnings()
    if options.replicates:
        warnings.add("This mode treats models as independent and uses the study's errors, so it flags too much.")
    elif copies > _MOST_NEAR_COPIES:
        warnings.add(
            f"Up to {copies:.0%} of the models look like near-copies of another, and the lineages do not say so. They "
            "were counted as independent, so too many items are flagged. Leave the lineages out to have them inferred."
        )
    return warnings


def _limits(summary: pd.DataFrame, comparisons: list[Comparison], n_items: int) -> Warnings:
    warnings = Warnings()
    fewest_shared = min(len(comparison.items) for comparison in comparisons)
    if fewest_shared < _LEAST_SHARED_SHARE * n_items:
        warnings.add(
            f"The groups met different items, so each is compared on those that both sides met: as few as "
            f"{fewest_shared:,} of {n_items:,}. The result says nothing of the others."
        )
    # A comparison in which no item could be tested has no detectable gap.
    weak = ~(summary["detectable_gap"] < _WIDE_GAP)
    if weak.any():
        warnings.add(
            f"There is little power for {_listed(summary['focal'][weak])}: an item on which equally able models differ "
            f"by {_WIDE_GAP:.0%} of the scale would often be missed. Having no flag does not show an item to be fair. "
            "More unrelated models would help."
        )
    n_carried = summary["flags_withheld"].sum()
    if n_carried:
        warnings.add(
            f"{counted(n_carried, 'flag')} rested on one model or lineage and did not count; see `most_influential`."
        )
    return warnings


def _what_did_not_settle(comparisons: list[Comparison]) -> Warnings:
    warnings = Warnings()
    if not all(comparison.stages_settled for comparison in comparisons):
        warnings.add("Purification or a multi-group fit did not settle; see `converged` in the summary.")
    for comparison in comparisons:
        if comparison.why_no_levels:
            warnings.add(f"A group has no multi-group fits. {comparison.why_no_levels}")
    items = sorted({item for comparison in comparisons for item in comparison.unsettled_items})
    if items:
        warnings.add(
            f"The logistic fits did not settle for {len(items)} of the items, such as "
            f"{', '.join(map(repr, items[:_ITEMS_LISTED]))}. Do not rely on their logistic estimates and tests."
        )
    return warnings


def _listed(groups: Iterable[str]) -> str:
    names = list(groups)
    more = f" and {len(names) - _GROUPS_LISTED} more" if len(names) > _GROUPS_LISTED else ""
    return ", ".join(names[:_GROUPS_LISTED]) + more
