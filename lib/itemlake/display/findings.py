"""What a result says, in plain sentences."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import pandas as pd

from itemlake.display import Tables, has
from itemlake.wording import counted, shortened


class Finding(NamedTuple):
    level: Literal["warning", "note", "fine"]
    text: str


def _name(name: object) -> str:
    return shortened(name, 60)


def _leaders(table: pd.DataFrame, by: str = "") -> Iterator[Finding]:
    if "component" in table and (parts := table["component"].max()) > 1:
        yield Finding("warning", f"The models fall into {parts} groups that cannot be compared. This is the largest.")
        table = table[table["component"] == 1]
    if "observed_score" in table and len(table) > 4 and table["n_items"].min() > table["n_items"].max() / 2:
        ranks = table[["theta", "observed_score"]].rank()
        if abs(ranks.corr().iloc[0, 1]) < 0.8:
            yield Finding("warning", "The abilities do not follow the models' averages, so they are no leaderboard.")
            return
    leader, tied, tiers = _name(table["model"][table["rank"].idxmin()]), (table["tier"] == 1).sum(), table["tier"].max()
    if tiers == 1:
        yield Finding("warning", f"{by}None of the {len(table):,} models is clearly below the leader, {leader}.")
    elif tied > 1:
        yield Finding(
            "note",
            f"{by}The top {tied:,} models cannot be told apart; {leader} is first. "
            f"The {len(table):,} models form {tiers} tiers.",
        )
    else:
        yield Finding("fine", f"{by}{leader} is clearly ahead. The {len(table):,} models form {tiers} tiers.")


def _dif(summary: pd.DataFrame) -> Iterator[Finding]:
    groupings = summary.groupby("grouped_by") if "grouped_by" in summary else [("group", summary)]
    for grouping, own in groupings:
        worst = own.loc[own["items_flagged"].idxmax()]
        if worst["items_flagged"] == 0:
            yield Finding("fine", f"No item is shown to favour one {grouping}.")
            continue
        chance = "under 1" if worst["flagged_by_chance"] < 1 else f"{worst['flagged_by_chance']:,.0f}"
        others = int((own["items_flagged"] > 0).sum()) - 1
        text = f"{counted(worst['items_flagged'], 'item')} of {worst['items_tested']:,} tilt for or against "
        text += f"the {grouping} {_name(worst['focal'])}, against {chance} by chance."
        text += f" {counted(others, 'other group')} also ha{'s' if others == 1 else 've'} some." * (others > 0)
        yield Finding("warning", text + " Near-copies may inflate this." * bool(worst["near_copy_share"] > 0.25))


def _drift(items: pd.DataFrame) -> Iterator[Finding]:
    for grouping, own in items.groupby("grouped_by") if "grouped_by" in items else [("cohort", items)]:
        by = str(grouping).replace("+", " and ")
        if drifted := own["item"][own["drifted"].astype(bool)].tolist():
            named = ", ".join(map(_name, drifted[:3])) + " and others" * (len(drifted) > 3)
            yield Finding(
                "warning", f"Drift by {by} shows in {len(drifted):,} of {len(own):,} subtasks or items: {named}."
            )
        else:
            yield Finding("fine", f"No drift by {by} is shown.")


def _verdict(verdicts: pd.DataFrame) -> Iterator[Finding]:
    row = verdicts.iloc[0]
    safe = row["verdict"] == "safe"
    if row["verdict"] == "unsafe" and not row["models_beyond_error"]:
        yield Finding("note", f"Missing responses move the plain average a little. {row['reason']}")
        return
    yield Finding(
        "fine" if safe else "warning", f"The plain average is {'' if safe else 'not '}safe to rank by. {row['reason']}"
    )


def _audit(summary: pd.DataFrame) -> Iterator[Finding]:
    row = summary.iloc[0]
    if row["suspect_items"]:
        yield Finding(
            "warning",
            f"{counted(row['suspect_items'], 'item')} of {row['n_items']:,} may be wrongly keyed or run backwards.",
        )
    if row["negative_items"] > 1.5 * row["negative_by_chance"] + 2:
        yield Finding(
            "note",
            f"Stronger models do worse on {counted(row['negative_items'], 'item')}, "
            f"against {row['negative_by_chance']:,} by chance.",
        )
    if pd.notna(row.get("saturated")) and row["saturated"]:
        yield Finding(
            "warning",
            f"It no longer separates its top {row['n_leaders']:,.0f} models: most of their differences are noise.",
        )
    if (idle := row["passed_by_all"] + row["passed_by_none"]) >= 0.05 * row["n_items"]:
        yield Finding("note", f"{idle / row['n_items']:.0%} of the items are passed by every model or by none.")


def _coverage(summary: pd.DataFrame) -> Iterator[Finding]:
    if (row := summary.iloc[0])["max_gap_flagged"] and row["max_gap_draws_low"] > row["max_gap_baseline_high"]:
        yield Finding(
            "note",
            f"No item lies in {row['max_gap']:.0%} of the range of difficulty, "
            f"against {row['max_gap_baseline']:.0%} in an ordinary benchmark.",
        )


def _factors(factors: pd.DataFrame) -> Iterator[Finding]:
    if (count := factors["kept"].sum()) == 0:
        yield Finding("warning", "The items share no common ability.")
    else:
        yield Finding(
            "note" if count > 1 else "fine",
            f"It measures {count} abilities, not one." if count > 1 else "It measures one ability.",
        )


def _short_forms(strategies: pd.DataFrame) -> Iterator[Finding]:
    for _, row in strategies[strategies["chosen"].astype(bool)].iterrows():
        form = f"A form of {row['size']:,} items" if "size" in row else "The form"
        yield Finding("fine", f"{form} gives the full score to within {row['mean_error']:.2g} on average.")


def _odd_models(models: pd.DataFrame) -> Iterator[Finding]:
    if flagged := models["flagged"].sum():
        oddest = _name(models["model"][models["oddity"].idxmax()])
        yield Finding(
            "note",
            f"The answers of {counted(flagged, 'model')} of {len(models):,} form odd patterns, "
            f"most of all {oddest}. That is a lead, not a verdict.",
        )


def _reliability(decisions: pd.DataFrame) -> Iterator[Finding]:
    row = decisions.set_index("decision").loc[1]
    level, words = {"yes": ("fine", "is"), "no": ("warning", "is not"), "uncertain": ("note", "may not be")}[
        row["verdict"]
    ]
    figure = f"Eρ² = {row['estimate']:.2f} ({row['low']:.2f} to {row['high']:.2f})"
    yield Finding(level, f"The ranking as a whole {words} reliable: {figure}.")  # type: ignore[arg-type]


def _judges(judges: pd.DataFrame) -> Iterator[Finding]:
    harsh, humans = judges.loc[judges["severity"].abs().idxmax()], judges["human"].any()
    if harsh["severity_low"] * harsh["severity_high"] > 0:
        side, others = "below" if harsh["severity"] > 0 else "above", "the humans" if humans else "the mean judge"
        yield Finding("note", f"The judge {_name(harsh['judge'])} rates {abs(harsh['severity']):.2g} {side} {others}.")
    for _, row in judges[judges["self_preference"] > 2.576 * judges["self_preference_se"]].iterrows():
        yield Finding(
            "warning", f"The judge {_name(row['judge'])} adds {row['self_preference']:.2g} to its own family's answers."
        )


def _agreement(agreement: pd.DataFrame) -> Iterator[Finding]:
    if agreement["correlation"].notna().any():
        best = agreement.loc[agreement["correlation"].idxmax()]
        yield Finding("note", f"{_name(best['judge'])} agrees best with the humans, at r = {best['correlation']:.2f}.")


def _biases(effects: pd.DataFrame) -> Iterator[Finding]:
    for row in effects[(effects["p_value"] < 0.01) & ~effects["controlled"].astype(bool)].to_dict("records"):
        who = "The votes favour" if pd.isna(row.get("judge")) else f"The judge {_name(row['judge'])} favours"
        sides = (
            ("answer shown second", "answer shown first")
            if row["effect"] == "position"
            else (f"answer with less {row['effect']}", f"answer with more {row['effect']}")
        )
        yield Finding("warning", f"{who} the {sides[row['estimate'] > 0]}, by {abs(row['estimate']):.2f} logits.")


def _predictors(scores: pd.DataFrame) -> Iterator[Finding]:
    for row in scores[scores["used"].astype(bool) & (scores["holdout"] != "models")].itertuples():
        what = "Missing responses" if row.holdout == "cells" else "New items"
        if pd.isna(row.baseline):
            if (scores["holdout"] == row.holdout).sum() > 2:
                yield Finding("note", f"{what} are predicted no better than by the baseline, {row.predictor}.")
        elif row.beats_baseline:
            better = f"{row.gain / (row.gain + row.log_loss):.0%} less log loss than {row.baseline}"
            yield Finding("fine", f"{what} are predicted by the {row.predictor} model, with {better}.")


def _explained(shares: pd.DataFrame) -> Iterator[Finding]:
    if len(clear := shares[shares["p_value"] < 0.05]):
        best = clear.loc[clear["share"].idxmax()]
        share = f"{best['share']:.0%} ({best['low']:.0%} to {best['high']:.0%})"
        yield Finding(
            "note", f"The items' {_name(best['features'])} can explain {share} of the variance in difficulty."
        )
    else:
        yield Finding("note", "No attribute of the items is shown to explain their difficulty.")


def _skills(tests: pd.DataFrame) -> Iterator[Finding]:
    count, p_value = tests["skills"].iloc[0], tests["p_value"].iloc[0]
    if p_value <= 0.05:
        yield Finding("note", f"Models differ across the {count} skills by more than chance (p = {p_value:.2g}).")
    else:
        yield Finding("fine", f"The {count} skill labels add nothing clear to one ability.")


def _detection(scores: pd.DataFrame) -> Iterator[Finding]:
    said = {
        "common": "Each model detects all subtypes about equally well.",
        "by-subtype": "Models detect some subtypes better than others.",
        "cascade": "Models raise more false flags when some other subtype is present.",
    }
    yield Finding("note", said[scores["predictor"][scores["used"].astype(bool)].iloc[0]])


_READERS: dict[str, Callable[[pd.DataFrame], Iterator[Finding]]] = {
    "abilities": _leaders,
    "ratings": _leaders,
    "joint_abilities": lambda table: _leaders(table, "All sources together: "),
    "reliability_decisions": _reliability,
    "score_verdicts": _verdict,
    "benchmark_audit": _audit,
    "dif_summary": _dif,
    "drift_items": _drift,
    "judge_quality": _judges,
    "judge_agreement": _agreement,
    "preference_effects": _biases,
    "factor_counts": _factors,
    "difficulty_coverage": _coverage,
    "person_fit": _odd_models,
    "subset_strategies": _short_forms,
    "predictor_scores": _predictors,
    "difficulty_shares": _explained,
    "skill_tests": _skills,
    "detector_scores": _detection,
}
TABLES_READ = tuple(_READERS)


def findings(tables: Tables) -> list[Finding]:
    return [
        one for name, read in _READERS.items() if has(tables, name) for one in read(tables[name].reset_index(drop=True))
    ]
