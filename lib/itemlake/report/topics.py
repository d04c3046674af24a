"""The tables that a benchmark's page shows under each topic, other than its leaderboard."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from itemlake.display import Tables, has
from itemlake.display.backtest import track_record
from itemlake.display.cost import amount
from itemlake.display.declarations import Topic
from itemlake.measure.core.scales import Scale
from itemlake.report.leaderboards import POINTS, Units
from itemlake.report.listings import Column, Listing, interval, percent


@dataclass(frozen=True)
class Found:
    tables: Tables
    # None where the metric's ends are unknown, and for votes.
    scale: Scale | None
    # By table, the fits that it comes from.
    origins: Mapping[str, str]

    @property
    def units(self) -> Units:
        return POINTS if self.scale is None or (self.scale.minimum, self.scale.maximum) == (0, 1) else Units()


def _pairs(pairs: pd.DataFrame, found: Found) -> Listing:
    factor, digits = found.units.factor, found.units.digits
    columns = [
        Column("Model", pairs["model_b"], link="model"),
        Column("Against", pairs["model_a"], link="model"),
        Column("Difference", factor * pairs["difference"], digits),
        interval(factor * pairs["low"], factor * pairs["high"], digits),
        Column("Real", pairs["apart"].map({True: "yes", False: "not clearly"})),
    ]
    note = "On the items that both met. The verdicts allow for the number of pairs, and the intervals do not."
    return Listing("pairs", "Every pair", columns, note)


def _records(history: pd.DataFrame, found: Found) -> Listing:
    history = history.sort_values("date", ascending=False)
    columns = [
        Column("Date", history["date"].astype(str)),
        Column("Model", history["model"], link="model"),
        Column("Best score", 100 * history["best_score"], 1, unit="%"),
    ]
    if history["benchmark"].nunique() > 1:
        columns.insert(0, Column("Benchmark", history["benchmark"]))
    return Listing(
        "records",
        "Records",
        columns,
        "Each model that raised the best score, as a share of the maximum.",
        is_brief=True,
    )


def _costs(costs: pd.DataFrame, found: Found) -> Listing:
    costs = costs.sort_values(["on_frontier", "score"], ascending=False)
    unit = amount(1, costs["spent"].iloc[0]).replace("1.00", "").removeprefix("1 ")
    digits = 3 if costs["cost"].min() < 100 else 0
    columns = [
        Column("Model", costs["model"], link="model"),
        Column("Score", 100 * costs["score"], 1),
        Column(f"An item ({unit})", costs["cost"], digits),
        Column(f"A solved item ({unit})", costs["cost_per_solved"], digits, is_minor=True),
        percent("Costs known", costs["cost_coverage"], is_minor=True),
        percent("Chance of the frontier", costs["frontier_probability"]),
    ]
    return Listing(
        "costs", "", columns, "The frontier comes first, and is shaded.", costs["on_frontier"], is_brief=True
    )


def _horizons(horizons: pd.DataFrame, found: Found) -> Listing:
    horizons = horizons.sort_values("minutes_50", ascending=False)
    columns = [
        Column("Model", horizons["model"], link="model"),
        Column("Minutes at 50%", horizons["minutes_50"], 1),
        interval(horizons["low"], horizons["high"], 1),
        Column("Minutes at 80%", horizons["minutes_80"], 1),
        Column("Extrapolated", horizons["extrapolated"].map({True: "yes", False: ""}), is_minor=True),
    ]
    return Listing("horizons", "Time horizons", columns, "The minutes are those that a person needs.")


def _judges(judges: pd.DataFrame, found: Found) -> Listing:
    columns = [
        Column("Judge", judges["judge"]),
        Column("Ratings", judges["n_ratings"], 0, is_minor=True),
        Column("Severity", judges["severity"], 2),
    ]
    reference = "the humans" if judges["human"].any() else "the mean judge"
    notes = [f"Ratings run from {found.scale.minimum:g} to {found.scale.maximum:g}."] if found.scale else []
    notes.append(f"Severity is how far a judge rates below {reference}.")
    if has(found.tables, "judge_agreement"):
        own = found.tables["judge_agreement"].set_index("judge").reindex(judges["judge"])
        columns += [
            Column("Mean error", own["mean_absolute_error"], 2),
            Column("Correlation", own["correlation"], 2),
            interval(own["correlation_low"], own["correlation_high"], 2, centre=own["correlation"]),
        ]
        notes.append("The rest is against the humans' mean. A human, who is shaded, is set against the other humans.")
    return Listing("judges", "", columns, " ".join(notes), judges["human"])


def _ranks_by_judge(by_judge: pd.DataFrame, found: Found) -> Listing:
    overall = found.tables["ratings"].sort_values(["component", "rank"])
    ranks = by_judge.pivot(index="model", columns="judge", values="rank").reindex(overall["model"])
    columns = [Column("Model", overall["model"], link="model"), Column("All votes", overall["rank"], 0)]
    columns += [Column(str(judge), ranks[judge], 0) for judge in ranks]
    return Listing("byjudge", "Ranks by each judge's votes", columns, is_brief=True)


def _decisions(decisions: pd.DataFrame, found: Found) -> Listing:
    decisions = decisions.sort_values("decision")
    columns = [
        Column("Question", decisions["question"]),
        Column("Verdict", decisions["verdict"]),
        Column("What to do", decisions["action"], is_prose=True),
    ]
    return Listing("decisions", "Five decisions", columns)


def _backtests(claims: pd.DataFrame, found: Found) -> Listing:
    trials = pd.DataFrame(track_record(claims))
    columns = [
        Column("Result", trials["result"]),
        Column("Analysis", trials["analysis"]),
        Column("Split", trials["split"]),
        Column("What was observed", trials["note"], is_prose=True),
    ]
    note = "In each, a part of these data was hidden, the claim was made from the rest, and then it was checked."
    return Listing("backtests", "", columns, note, is_brief=True)


_LISTINGS: Sequence[tuple[Topic, str, Callable[[pd.DataFrame, Found], Listing]]] = (
    ("leaders", "model_differences", _pairs),
    ("room", "benchmark_history", _records),
    ("cost", "cost_frontier", _costs),
    ("judges", "judge_quality", _judges),
    ("judges", "ratings_by_judge", _ranks_by_judge),
    ("noise", "reliability_decisions", _decisions),
    ("progress", "time_horizons", _horizons),
    ("backtests", "backtests", _backtests),
)
TABLES_LISTED = tuple(table for _, table, _ in _LISTINGS)


def listings_on(topic: Topic, found: Found) -> Iterator[Listing]:
    for own_topic, table, listing in _LISTINGS:
        if own_topic == topic and has(found.tables, table):
            yield listing(found.tables[table], found)
