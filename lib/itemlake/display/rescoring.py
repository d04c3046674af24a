"""What an edition, a rule or weights do to the leaderboard."""

from collections.abc import Iterator

import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.comparison import points_of
from itemlake.display.declarations import Chart, Finding, Sentences, named
from itemlake.display.document import Listing
from itemlake.display.plots import Axis, Plot, Rows, Style
from itemlake.wording import counted, listed


def _say_edition(summary: pd.DataFrame) -> Iterator[Finding]:
    row = summary.iloc[0]
    edits = [f"dropping {counted(row['n_dropped'], 'item')}"] if row["n_dropped"] else []
    edits += [f"rekeying {row['n_rekeyed']:,}" + ("" if edits else " of the items")] if row["n_rekeyed"] else []
    edits += ["weighting the items"] if row["weighted"] else []
    if not edits:
        yield Finding("fine", "This edition changes no item.")
        return
    is_more = row["reversed_pairs"] > row["reversed_at_random_high"]
    yield Finding(
        "note",
        f"{' and '.join(edits).capitalize()} swaps {counted(row['reversed_pairs'], 'pair')} of models, "
        f"{'more than' if is_more else 'no more than'} chance: the same done to random items would swap about "
        f"{row['reversed_at_random']:,.0f}.",
    )


def _say_changes(scores: pd.DataFrame) -> Iterator[Finding]:
    if not scores["change"].abs().max() > 0:
        return
    points = points_of(scores)
    span = points.span(scores["change"].min(), scores["change"].max())
    yield Finding(
        "note",
        f"Scores change by {span}{' points' if points.are_shares else ''}. Of {counted(len(scores), 'model')}, "
        f"{scores['exceeds_noise'].sum():,} change by more than noise, and {scores['change_beyond_random'].sum():,} "
        "by more than random items would explain.",
    )
    was, now = (scores["model"][scores[name] == 1].tolist() for name in ("rank_before", "rank_after"))
    if set(was).isdisjoint(now):
        is_clear = scores["rank_beyond_random"][scores["model"].isin(now)].any()
        doubt = "" if is_clear else ", as dropping random items might also have done"
        yield Finding(
            "note", f"It puts {listed(list(map(named, now)))} first, not {listed(list(map(named, was)))}{doubt}."
        )


def _say_rule(checks: pd.DataFrame) -> Iterator[Finding]:
    row = checks.iloc[0]
    helps = row["after"] > row["before"]
    yield Finding(
        "note" if helps else "warning",
        f"On models that did not choose the items, the rule {'raises' if helps else 'does not raise'} reliability: "
        f"{row['before']:.4f} becomes {row['after']:.4f}, and {row['after_at_random']:.4f} with random items dropped. "
        f"On those that chose them, it would seem to give {row['after_as_chosen']:.4f}.",
    )


def before_and_after(scores: pd.DataFrame) -> Listing:
    points = points_of(scores)
    rows = []
    for row in scores.astype(object).itertuples():
        change = points.change(row.change) + ("*" if row.exceeds_noise else " ") if pd.notna(row.change) else ""
        at_random = points.span(row.random_change_low, row.random_change_high)
        ranks = [str(row.rank_before), "" if pd.isna(row.rank_after) else str(row.rank_after)]
        possible = f"{row.random_rank_low} to {row.random_rank_high}"
        rows.append(
            [named(row.model), points.score(row.before), points.score(row.after), change, at_random, *ranks, possible]
        )
    return Listing(["model", "before", "after", "change", "at random", "was", "rank", "at random"], rows)


def _plot_changes(tables: Tables) -> Plot:
    best = tables["rescored"].dropna(subset="after").sort_values("rank_after").head(marks.MOST_ROWS)
    points = (
        100 / best["scale_width"].iloc[0] * best[["change", "low", "high", "random_change_low", "random_change_high"]]
    )
    at_random = Style(marks.GREY, opacity=0.3)
    return Plot(
        "The leaders' changes with 95% intervals, beside what the same edit of random items would do.",
        [
            marks.boxes(
                points["random_change_low"], points["random_change_high"], range(len(best)), at_random, "At random"
            ),
            marks.vertical(0),
            *marks.intervals(points["change"], points["low"], points["high"], best["model"], "Change"),
        ],
        Axis("Points"),
        Rows(best["model"]),
        leads_to="model",
    )


SENTENCES = (
    Sentences("rescoring_summary", _say_edition, place=76, topic="items"),
    Sentences("rescored", _say_changes, place=77, topic="items"),
    Sentences("rule_checks", _say_rule, place=78, topic="items"),
)
CHARTS = (
    Chart(
        "rescored", "What the edition changes", _plot_changes, tables=("rescored",), place=52, topic="items", height=4.4
    ),
)
