"""The items in the order in which a person should check them, each with a reason in words.

An item's suspicion joins the modelled chances that its key is wrong and that it runs backwards, as if independent. It
orders the queue. It is shown as a score and not as a probability, since only MMLU has labels to check it against.
"""

from typing import Any

import numpy as np
import pandas as pd

from itemlake.measure.audit.options import answers_marked_right, leading_wrong_options

# An item is called suspect above this suspicion.
SUSPECT = 0.5
# An infit or outfit above this is erratic, and an item-rest correlation below this is weak.
_MISFIT = 1.5
_WEAK = 0.1
_SHOWN_CHARACTERS = 40
_LEADING_COLUMNS = ["item", "review_rank", "suspicion", "reason"]


def review_queue(signals: pd.DataFrame, options: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    """`signals` and `known` have a row for each item, in the responses' order."""
    n_items = len(signals)
    rivals = leading_wrong_options(options, n_items)
    table = signals.drop(columns="backwards").assign(
        suspicion=1 - (1 - signals["wrong_key"].fillna(0)) * (1 - signals["backwards"]),
        leading_wrong_answer=rivals["answer"],
        leading_wrong_share=rivals["share"],
    )
    keys = known["key"].to_numpy() if "key" in known else answers_marked_right(options, n_items)
    facts = table.assign(key=keys, n_chose_rival=rivals["n_models"])
    table["reason"] = [_reason(item) for item in facts.itertuples()]

    # Far from doubt the two chances' last digits say little. Sure suspects go by how many models share a wrong answer.
    agreement = table["leading_wrong_share"].where(table["suspicion"] > SUSPECT).fillna(0)
    order = np.lexsort((-table["signal_z"].fillna(0), -agreement, -table["suspicion"].round(6)))
    table = table.iloc[order].reset_index(drop=True)
    table["review_rank"] = np.arange(1, n_items + 1)
    return table[[*_LEADING_COLUMNS, *table.columns.drop(_LEADING_COLUMNS)]]


def after_verdicts(queue: pd.DataFrame, verdicts: pd.DataFrame, fault_chance: np.ndarray | None) -> pd.DataFrame:
    """The reviewed items go last and lose their place. The others follow what the verdicts taught, if anything."""
    table = queue.assign(verdict=queue["item"].map(verdicts["verdict"]).astype(object), fault_chance=fault_chance)
    is_reviewed = table["verdict"].notna()
    order = np.lexsort((-table["fault_chance"].astype(float).fillna(0), is_reviewed))
    table = table.iloc[order].reset_index(drop=True)
    table["review_rank"] = pd.Series(np.arange(1, len(table) + 1), dtype="Int64").where(table["verdict"].isna())
    return table


def _reason(item: Any) -> str:
    """`item` is one row of the queue."""
    reasons = [reason for reason in (_about_rival(item), _about_separation(item), _about_misfit(item)) if reason]
    if reasons:
        return " ".join(reasons)
    if item.suspicion > SUSPECT:
        return f"Only {item.pass_rate:.0%} of the models pass it, which is rare on this benchmark."
    return "Nothing stands out."


def _about_rival(item: Any) -> str | None:
    if not (item.n_chose_rival >= 2 and item.leading_wrong_share > item.pass_rate):
        return None
    rival = item.leading_wrong_answer[:_SHOWN_CHARACTERS]
    key = "which is marked wrong" if pd.isna(item.key) else f"not the key {str(item.key)[:_SHOWN_CHARACTERS]!r}"
    return f"{item.n_chose_rival:.0f} of {item.n_models} models chose {rival!r}, {key}."


def _about_separation(item: Any) -> str | None:
    if item.pass_rate == 0:
        return "No model passes it."
    if item.pass_rate == 1:
        return "Every model passes it, so it separates none."
    if item.item_rest_r < 0:
        doubt = "" if item.item_rest_high < 0 else ", though that may be chance"
        return f"Stronger models do worse on it{doubt}."
    if item.item_rest_r < _WEAK:
        return "Strong models hardly do better on it than weak ones."
    return None


def _about_misfit(item: Any) -> str | None:
    if max(item.infit, item.outfit) > _MISFIT:
        return "Too many strong models fail it, or too many weak ones pass."
    return None
