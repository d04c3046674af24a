"""Searchable tables, within a budget of bytes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
from markupsafe import Markup

from itemlake.display import Tables, has

PAGE_ROWS = 20
_MOST_ROWS = 50_000
_MOST_BYTES = 6_000_000
# The head of the queue keeps its text while the rest gives way.
_LEADING_ROWS = 500
_LEADING_LETTERS = 1500


@dataclass(frozen=True)
class Listing:
    name: str
    title: str
    analysis: str
    # A heading, and whether the column is prose.
    columns: Mapping[str, bool]
    rows: list[list[str]]
    note: str

    @property
    def data(self) -> Markup:
        return _script_safe(self.rows)


def _script_safe(rows: list[list[str]]) -> Markup:
    return Markup(json.dumps(rows, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))


def _texts(column: pd.Series, form: str = "{}") -> pd.Series:
    return column.astype(object).map(lambda value: "" if pd.isna(value) else form.format(value)).astype(object)


def _span(table: pd.DataFrame, low: str, high: str, form: str) -> pd.Series:
    return _texts(table[low], form) + " to " + _texts(table[high], form)


def _models(name: str, title: str, analysis: str, table: pd.DataFrame, columns: Mapping[str, pd.Series]) -> Listing:
    leading = {"Rank": _texts(table["rank"]), "Model": table["model"].str.slice(0, 200), "Tier": _texts(table["tier"])}
    shown = pd.DataFrame({**leading, "Possible ranks": _span(table, "rank_low", "rank_high", "{}"), **columns})
    if "component" in table and table["component"].max() > 1:
        shown.insert(0, "Group", _texts(table["component"]))
    ranked = table.sort_values([name for name in ("component", "rank") if name in table], kind="stable")
    order = ranked.index[: _MOST_ROWS // 5]
    note = f"The first {len(order):,} of {len(table):,}." if len(order) < len(table) else ""
    return Listing(
        name,
        title,
        analysis,
        {heading: heading == "Model" for heading in shown},
        shown.loc[order].to_numpy().tolist(),
        note,
    )


def leaderboards(tables: Tables) -> list[Listing]:
    found = []
    if has(tables, "abilities"):
        table = tables["abilities"]
        columns = {"Ability": _texts(table["theta"], "{:.2f}"), "95% interval": _span(table, "low", "high", "{:.2f}")}
        columns["Average"] = _texts(table["observed_score"], "{:.3f}")
        if (
            has(tables, "adjusted_scores")
            and (adjusted := tables["adjusted_scores"].set_index("model"))["coverage"].min() < 1
        ):
            marks = adjusted["extrapolated"].map({True: " (extrapolated)", False: ""})
            columns["Adjusted"] = _texts(table["model"].map(_texts(adjusted["dr"], "{:.3f}") + marks))
        found.append(_models("models", "All models", "calibration", table, columns))
    if has(tables, "ratings"):
        table = tables["ratings"]
        columns = {"Elo": _texts(table["elo"], "{:.0f}"), "95% interval": _span(table, "elo_low", "elo_high", "{:.0f}")}
        columns |= {
            "Votes": _texts(table["wins"] + table["losses"] + table["ties"], "{:,}"),
            "Flag": _texts(table["flag"]),
        }
        found.append(_models("ratings", "All models", "preferences", table, columns))
    if has(tables, "joint_abilities"):
        table = tables["joint_abilities"]
        columns = {"Ability": _texts(table["theta"], "{:.2f}"), "95% interval": _span(table, "low", "high", "{:.2f}")}
        ranks = table.filter(regex="_rank$").dropna(axis=1, how="all")
        columns |= {f"By {name.removesuffix('_rank')}": _texts(ranks[name], "{:.0f}") for name in ranks}
        found.append(_models("joint", "All models", "joint", table, columns))
    return found


def review_queue(audited: pd.DataFrame, items: pd.DataFrame) -> Listing:
    queue = audited.nsmallest(_MOST_ROWS, "review_rank").merge(items[["item", "text"]], how="left")
    shown = pd.DataFrame(
        {
            "Order": _texts(queue["review_rank"]),
            "Item": queue["item"].str.slice(0, 200),
            "Suspicion": _texts(queue["suspicion"], "{:.0%}"),
            "Pass rate": _texts(queue["pass_rate"], "{:.0%}"),
            "Why": queue["reason"],
        }
    )
    texts = _texts(queue["text"]).tolist()
    letters = _LEADING_LETTERS
    while True:
        reach = [_LEADING_LETTERS if at < _LEADING_ROWS else letters for at in range(len(shown))]
        cut = [text if len(text) <= most else text[:most] + "…" for text, most in zip(texts, reach, strict=False)]
        rows = (shown.assign(Text=cut) if any(texts) else shown).to_numpy().tolist()
        if (size := len(_script_safe(rows).encode())) <= _MOST_BYTES:
            break
        # Text gives way first, then the least suspect items.
        shown = shown if letters > 30 else shown[: int(len(shown) * 0.95 * _MOST_BYTES / size)]
        letters = max(30, letters * 2 // 3)
    notes = []
    if len(shown) < len(audited):
        notes.append(f"The first {len(shown):,} of {len(audited):,} items.")
    if letters < _LEADING_LETTERS and any(texts):
        notes.append(f"After the first {_LEADING_ROWS}, text is cut to {letters} letters.")
    if notes:
        notes.append("The view items_to_review has it all.")
    headings = [*shown, "Text"] if any(texts) else list(shown)
    columns = {heading: heading in ("Item", "Why", "Text") for heading in headings}
    return Listing("queue", "Items to review", "audit", columns, rows, " ".join(notes))
