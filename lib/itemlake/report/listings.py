"""Searchable tables, within a budget of bytes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd
from markupsafe import Markup

from itemlake.display import Tables, has
from itemlake.display.comparison import points_of
from itemlake.display.ranking import is_filled, is_tied_with_leader, what_is_corrected

PAGE_ROWS = 20
_MOST_ROWS = 50_000
MOST_MODELS = 10_000
_MOST_GROUPS = 8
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


def formatted(column: pd.Series, form: str = "{}") -> pd.Series:
    return column.astype(object).map(lambda value: "" if pd.isna(value) else form.format(value)).astype(object)


def spans_of(table: pd.DataFrame, low: str, high: str, form: str) -> pd.Series:
    spans = formatted(table[low], form) + " to " + formatted(table[high], form)
    return spans.where(table[low].notna(), "")


def leaderboards(tables: Tables) -> list[Listing]:
    found = []
    if has(tables, "abilities"):
        table = tables["abilities"]
        found += _rankings("models", "calibration", table, _ability_columns(tables), _ability_notes(table))
    if has(tables, "ratings"):
        table = tables["ratings"]
        columns = {
            "Elo": formatted(table["elo"], "{:.0f}"),
            "95% interval": spans_of(table, "elo_low", "elo_high", "{:.0f}"),
            "Votes": formatted(table["wins"] + table["losses"] + table["ties"], "{:,}"),
            "Flag": formatted(table["flag"]),
        }
        found += _rankings("ratings", "preferences", table, columns)
    if has(tables, "joint_abilities"):
        table = tables["joint_abilities"]
        columns = {
            "Ability": formatted(table["theta"], "{:.2f}"),
            "95% interval": spans_of(table, "low", "high", "{:.2f}"),
        }
        ranks = table.filter(regex="_rank$").dropna(axis=1, how="all")
        columns |= {f"By {name.removesuffix('_rank')}": formatted(ranks[name], "{:.0f}") for name in ranks}
        found += _rankings("joint", "joint", table, columns)
    return found


def _ability_columns(tables: Tables) -> dict[str, pd.Series]:
    table = tables["abilities"]
    columns = {"Average": formatted(table["observed_score"], "{:.3f}")}
    if _has_two_orders(table):
        columns["By average"] = formatted(table["score_rank"], "{:.0f}")
    if has(tables, "adjusted_scores") and tables["adjusted_scores"]["coverage"].min() < 1:
        adjusted = tables["adjusted_scores"].set_index("model")
        marks = adjusted["extrapolated"].map({True: " (extrapolated)", False: ""})
        columns["Adjusted"] = formatted(table["model"].map(formatted(adjusted["dr"], "{:.3f}") + marks))
    columns["Ability"] = formatted(table["theta"], "{:.2f}")
    columns["95% interval"] = spans_of(table, "low", "high", "{:.2f}")
    if is_filled(table, "subtask_low"):
        columns["On other subtasks"] = spans_of(table, "subtask_low", "subtask_high", "{:.2f}")
    return columns


def _has_two_orders(abilities: pd.DataFrame) -> bool:
    return is_filled(abilities, "score_rank") and bool((abilities["score_rank"] != abilities["rank"]).any())


def _ability_notes(abilities: pd.DataFrame) -> list[str]:
    notes = ["The possible ranks and the 95% interval are for more items like these."]
    if is_filled(abilities, "subtask_low"):
        notes.append("The interval on other subtasks is for a benchmark made of other subtasks like these.")
    if _has_two_orders(abilities):
        notes.append(
            "Rank is by ability, which allows for how hard a model's items were and how well each tells strong models "
            "from weak ones. An average counts all items alike."
        )
    return notes


def _rankings(
    name: str, analysis: str, table: pd.DataFrame, columns: Mapping[str, pd.Series], notes: Sequence[str] = ()
) -> list[Listing]:
    """One for each component, since models of different components cannot be compared."""
    standing = {
        "Rank": formatted(table["rank"]),
        "Possible ranks": spans_of(table, "rank_low", "rank_high", "{}"),
        "Model": table["model"].str.slice(0, 200),
        "Behind the leader": is_tied_with_leader(table).map({True: "not clearly", False: "yes"}),
    }
    shown = pd.DataFrame({**standing, **columns, "Tier": formatted(table["tier"], "{:.0f}")})
    headings = {heading: heading == "Model" for heading in shown}
    components = table["component"] if "component" in table else pd.Series(1, index=table.index)
    n_groups = components.max()
    listings = []
    for group, models in table[components <= _MOST_GROUPS].groupby(components):
        order = models.sort_values(["rank", "model"]).index[:MOST_MODELS]
        rows = shown.loc[order]
        rows.loc[order[0], "Behind the leader"] = ""
        said = [what_is_corrected(models), *notes]
        if len(order) < len(models):
            said.append(f"The first {len(order):,} of {len(models):,}.")
        if group == _MOST_GROUPS < n_groups:
            said.append("The smaller groups are in the lake.")
        title = "All models" if n_groups == 1 else f"Group {group} of {n_groups}"
        anchor = name if group == 1 else f"{name}-{group}"
        listings.append(Listing(anchor, title, analysis, headings, rows.to_numpy().tolist(), " ".join(said)))
    return listings


def of_few_models(tables: Tables, items: pd.DataFrame) -> list[Listing]:
    """Every pair, the subtasks, and the items that all fail. A benchmark with more models has none of these."""
    if not has(tables, "model_differences"):
        return []
    points = points_of(tables["model_scores"])
    pairs = tables["model_differences"]
    shown = {
        "Model": pairs["model_b"],
        "Against": pairs["model_a"],
        "Difference": pairs["difference"].map(points.change),
        "95% interval": list(map(points.span, pairs["low"], pairs["high"])),
        "Real": pairs["apart"].map({True: "yes", False: "not clearly"}),
    }
    note = "On the items that both met. The verdicts allow for the number of pairs, and the intervals do not."
    listings = [_plain_listing("pairs", "Every pair", shown, note)]
    if has(tables, "subtask_scores"):
        subtasks = tables["subtask_scores"].sort_values("stands_out", key=pd.isna, kind="stable")[:MOST_MODELS]
        shown = {
            "Model": subtasks["model"],
            "Subtask": subtasks["subtask"],
            "Items": formatted(subtasks["n_items"], "{:,}"),
            "Score": subtasks["score"].map(points.score),
            "95% interval": list(map(points.range, subtasks["low"], subtasks["high"])),
            "For its level": formatted(subtasks["stands_out"]),
        }
        listings.append(_plain_listing("subtasks", "Subtasks", shown, "Those that stand out come first."))
    if has(tables, "consensus_items"):
        failed = tables["consensus_items"][:_LEADING_ROWS].merge(items[["item", "text"]], how="left")
        columns = {"item": "Item", "answer": "All answered", "key": "Key", "text": "Text"}
        shown = {title: formatted(failed[name]) for name, title in columns.items() if failed[name].notna().any()}
        count = len(tables["consensus_items"])
        note = (
            f"The first {len(failed):,} of {count:,}. The table consensus_items has all." if count > len(failed) else ""
        )
        listings.append(_plain_listing("failed", "Items that all fail", shown, note))
    return listings


def _plain_listing(name: str, title: str, columns: Mapping[str, Sequence[str]], note: str) -> Listing:
    rows = [[cell[:_LEADING_LETTERS] for cell in row] for row in zip(*columns.values(), strict=True)]
    prose = {
        heading: heading in ("Model", "Against", "Subtask", "Item", "All answered", "Key", "Text")
        for heading in columns
    }
    return Listing(name, title, "comparison", prose, rows, note)


def review_queue(audited: pd.DataFrame, items: pd.DataFrame) -> Listing:
    audited = audited.dropna(subset="review_rank").astype({"review_rank": int})
    queue = audited.nsmallest(_MOST_ROWS, "review_rank").merge(items[["item", "text"]], how="left")
    shown = pd.DataFrame(
        {
            "Order": formatted(queue["review_rank"]),
            "Item": queue["item"].str.slice(0, 200),
            "Suspicion": formatted(queue["suspicion"], "{:.2f}"),
            "Pass rate": formatted(queue["pass_rate"], "{:.0%}"),
            "Why": queue["reason"],
        }
    )
    texts = formatted(queue["text"]).tolist()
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
