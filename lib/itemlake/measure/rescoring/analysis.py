"""`rescore`: a leaderboard before and after its benchmark is edited."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.editions import BY_RULE, DROP, Edited, Edition, verdicts_in
from itemlake.measure.core.labels import Labels, aligned, items_in
from itemlake.measure.core.ranks import reversed_pairs
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.scales import Scale, as_scale, scale_as_read
from itemlake.measure.core.tidy import require_columns, some_names
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.lineages import relatives_of
from itemlake.measure.rescoring import rules
from itemlake.measure.rescoring.changes import against_chance, change_margins, ranks_of, shuffled_scores
from itemlake.measure.rescoring.weights import Weighted, Weights, weighted

_SHUFFLES_COMPARED = 40
_NEARLY_ALL = 0.95


@dataclass(frozen=True, eq=False, repr=False)
class Rescoring(Result):
    """Scores are on the metric's own scale."""

    # The edition, which any analysis takes. Weights bear only on `scores`.
    responses: pd.DataFrame
    scores: pd.DataFrame
    summary: pd.DataFrame
    # These two are empty without a rule. The second is a table of reviews.
    rule_check: pd.DataFrame
    rule_verdicts: pd.DataFrame
    _shown: ClassVar = {"rescored": "scores", "rescoring_summary": "summary", "rule_checks": "rule_check"}


def rescore(
    data: pd.DataFrame,
    reviews: pd.DataFrame | None,
    items: pd.DataFrame | None = None,
    *,
    rule: str | None = None,
    weights: "Weights | None" = None,
    lineages: "Labels | None" = None,
    scale: Scale | tuple[float, float] | None = None,
    seed: int = 0,
) -> Rescoring:
    """Apply verdicts, then a rule, then weights, and say which changes to the scores and ranks are more than chance.

    `reviews` has `item`, `verdict` (keep, drop or rekey) and, for a rekey, `key`. A new key regrades `answer`.
    `rule` drops the items that are `negative-discrimination`, `suspect` or `unanimous`, but none with a verdict.
    `weights` maps items or subtasks to weights. As a table it has `weight` beside `item`, `subtask`, or `key` and
    perhaps `answer`, which gives each kind of error its cost. `items` supplies the subtasks and keys.
    """
    require_columns(data, ["model", "item", "score"])
    if reviews is None and rule is None and weights is None:
        raise BadInput("There is nothing to rescore by. Give reviews, a rule or weights.")
    scale = as_scale(scale or scale_as_read(data))
    original = Responses.from_frame(data, scale).dense("Rescoring", least_models=1, least_items=2)
    warnings = Warnings(original.cautions)
    random = np.random.default_rng(seed)
    verdicts = _own_verdicts(reviews, data, original, warnings)

    edition = Edition.of(verdicts)
    check = pd.DataFrame(columns=rules.CHECK_COLUMNS)
    ruled_out: list[str] = []
    if rule is not None:
        reviewed = _as_responses(edition.of_responses(data, scale), scale)
        ruled_out = sorted(set(reviewed.items[rules.rule_named(rule)(reviewed)]) - set(verdicts["item"]))
        edition = replace(edition, dropped=edition.dropped | set(ruled_out))
        try:
            check = rules.judged(rule, reviewed, relatives_of(reviewed, lineages).codes, random)
        except InsufficientData as error:
            warnings.add(f"The rule is not judged, and these models' changes flatter it. {error}")
    edited = edition.of_responses(data, scale)
    warnings.extend(edited.notes[1:])

    before = Weighted(original.matrix().astype(float), np.ones(original.shape[1]))
    after = _after(original, edited, edition, items_in(data, items), weights)
    if original.margins.model_counts.min() < _NEARLY_ALL * original.shape[1]:
        warnings.add("The models met different items, so their plain scores are not comparable.")
    scores, summary = _compared(original, before, after, np.isin(original.items, edited.rekeyed), random)
    summary = {"edition": edition.name, "n_dropped": len(edited.dropped), "n_rekeyed": len(edited.rekeyed)} | summary
    summary["weighted"] = weights is not None
    by_rule = pd.DataFrame({"item": ruled_out, "verdict": DROP, "reviewer": f"{BY_RULE} {rule}"})
    diagnostics = Diagnostics(converged=True, **summary, warnings=warnings)
    return Rescoring(diagnostics, edited.rows, scores, pd.DataFrame([summary]), check, by_rule)


def _own_verdicts(
    reviews: pd.DataFrame | None, data: pd.DataFrame, original: Responses, warnings: Warnings
) -> pd.DataFrame:
    if reviews is None:
        return pd.DataFrame(columns=["item", "verdict"])
    require_columns(reviews, ["item", "verdict"], "The reviews")
    if "benchmark" in reviews and "benchmark" in data and reviews["benchmark"].nunique() > 1:
        reviews = reviews[reviews["benchmark"] == data["benchmark"].iloc[0]]
    verdicts = verdicts_in(reviews).reset_index()
    unknown = verdicts["item"][~verdicts["item"].isin(original.items)]
    if len(unknown):
        warnings.add(f"The data do not have these reviewed items: {some_names(unknown.tolist())}.")
    return verdicts


def _as_responses(edited: Edited, scale: Scale) -> Responses:
    if edited.rows["score"].isna().all():
        raise InsufficientData("No item is left in this edition.")
    return Responses.from_frame(edited.rows, scale).dense("An edition", least_models=1, least_items=1)


def _after(
    original: Responses, edited: Edited, edition: Edition, items: pd.DataFrame | None, weights: "Weights | None"
) -> Weighted:
    """Laid out like `original`, with a weight of 0 for what is dropped."""
    responses = _as_responses(edited, original.scale)

    def laid_out(values: np.ndarray) -> np.ndarray:
        table = pd.DataFrame(responses.matrix(values), responses.models, responses.items)
        return table.reindex(index=original.models, columns=original.items).to_numpy()

    answers = None if responses.answers is None else laid_out(responses.answers)
    padded = Responses(
        original.models, original.items, laid_out(responses.scores), answers=answers, options=responses.options
    )
    described = aligned(
        None if items is None else replace(edition, dropped=frozenset()).of_items(items), "item", original.items
    )
    is_kept = np.isin(original.items, responses.items)
    if "subtask" in described:
        # A subtask keeps its share when it loses items.
        described["subtask"] = described["subtask"].where(is_kept)
    found = weighted(padded, described, weights)
    return Weighted(found.scores, found.weights * is_kept)


def _compared(
    original: Responses, before: Weighted, after: Weighted, is_rekeyed: np.ndarray, random: np.random.Generator
) -> tuple[pd.DataFrame, dict[str, object]]:
    scale = original.scale
    # Chance gets to drop as many items as were dropped or rekeyed.
    chance_weights = np.where(is_rekeyed, 0, after.weights)
    n_changed = len(chance_weights) - np.unique(chance_weights[chance_weights > 0], return_counts=True)[1].max(
        initial=0
    )
    by_chance = shuffled_scores(before, chance_weights, random)

    old, new = scale.from_unit(before.means), scale.from_unit(after.means)
    margin = scale.width * change_margins(before, after, n_changed)
    table = pd.DataFrame(
        {
            "model": original.models,
            "before": old,
            "after": new,
            "change": new - old,
            "low": new - old - margin,
            "high": new - old + margin,
            "exceeds_noise": np.abs(new - old) > margin + 1e-9,
            "rank_before": ranks_of(before.means),
            "rank_after": ranks_of(after.means),
            "scale_width": scale.width,
        }
    )
    table = table.join(against_chance(new - old, scale.from_unit(by_chance) - old[:, None], "change"))
    table = table.join(against_chance(table["rank_after"].to_numpy(), ranks_of(by_chance), "rank"))
    table = table.astype(dict.fromkeys(["rank_before", "rank_after", "random_rank_low", "random_rank_high"], "Int64"))

    reversed_by_chance = [reversed_pairs(before.means, scores) for scores in by_chance.T[:_SHUFFLES_COMPARED]]
    summary: dict[str, object] = {
        "n_models": len(table),
        "n_items": original.shape[1],
        "reversed_pairs": reversed_pairs(before.means, after.means),
        "reversed_at_random": float(np.mean(reversed_by_chance)),
        "reversed_at_random_high": float(np.quantile(reversed_by_chance, 0.95)),
    }
    return table.sort_values(["rank_after", "model"], ignore_index=True), summary
