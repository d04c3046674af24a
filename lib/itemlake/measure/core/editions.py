"""An edition of a benchmark: its responses as the reviewers' verdicts would have them. Nothing stored ever changes."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure.core.scales import Scale
from itemlake.measure.core.tidy import require_columns, require_one_benchmark, some_names
from itemlake.provenance import Provenance
from itemlake.wording import counted

ORIGINAL = "original"
REVIEWED = "reviewed"
KEEP = "keep"
DROP = "drop"
REKEY = "rekey"
# A verdict whose reviewer starts so was given by a rule, and tells nothing of which items people find faulty.
BY_RULE = "rule:"
# A metric can be regraded if, on this share of a sample of its items, the answer alone decides the mark.
_FOLLOWING = 0.9
_ITEMS_SAMPLED = 300


def verdicts_in(reviews: pd.DataFrame) -> pd.DataFrame:
    """Each item's last verdict, indexed by item. Rows with none are passed over, as in a queue that is partly done."""
    require_columns(reviews, ["item", "verdict"], "The reviews")
    rows = reviews.assign(item=reviews["item"].astype(str), verdict=_stripped(reviews["verdict"]).str.lower())
    rows = rows.dropna(subset="verdict")
    require_one_benchmark(rows, except_for=["metric"])
    for row in rows[~rows["verdict"].isin([KEEP, DROP, REKEY])].head(1).itertuples():
        raise BadInput(f"The verdict on {row.item!r} is {row.verdict!r}. Choose keep, drop or rekey.")
    keys = rows.reindex(columns=["new_key", "key"]).apply(_stripped)
    rows = rows.assign(key=keys["new_key"].fillna(keys["key"]))
    for row in rows[(rows["verdict"] == REKEY) & rows["key"].isna()].head(1).itertuples():
        raise BadInput(f"The verdict on {row.item!r} is rekey, so it needs the new key in a column called key.")
    if "time" in rows:
        rows = rows.sort_values("time", kind="stable", na_position="first")
    return rows.drop_duplicates("item", keep="last").set_index("item")


def _stripped(column: pd.Series) -> pd.Series:
    return column.astype("string").str.strip().replace("", pd.NA)


@dataclass(frozen=True)
class Edited:
    # They carry the notes too, so that any analysis of them repeats those.
    rows: pd.DataFrame
    # Of the items in the data. One that could not be regraded is among the dropped.
    dropped: list[str]
    rekeyed: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Edition:
    dropped: frozenset[str] = frozenset()
    # The new keys, by item. Several right answers are joined by semicolons.
    keys: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, reviews: pd.DataFrame) -> "Edition":
        verdicts = verdicts_in(reviews)
        dropped = verdicts.index[verdicts["verdict"] == DROP]
        return cls(frozenset(dropped), verdicts["key"][verdicts["verdict"] == REKEY].to_dict())

    @property
    def name(self) -> str:
        """The same changes always give the same name. Keeping an item is no change."""
        if not self.dropped and not self.keys:
            return ORIGINAL
        changes = json.dumps([sorted(self.dropped), sorted(self.keys.items())])
        return f"{REVIEWED}-{hashlib.sha256(changes.encode()).hexdigest()[:8]}"

    def of_items(self, items: pd.DataFrame) -> pd.DataFrame:
        """A table of items without the dropped ones, and with the new keys."""
        if self.name == ORIGINAL:
            return items
        return self._with_new_keys(items[~items["item"].isin(self.dropped)])

    def of_battles(self, rows: pd.DataFrame) -> pd.DataFrame:
        return _without(rows, rows["item"].isin(self.dropped).to_numpy()) if self.dropped else rows

    def of_responses(self, rows: pd.DataFrame, scale: Scale | None) -> Edited:
        """`rows` are of one metric, and `scale` is None where its ends are unknown."""
        if self.name == ORIGINAL:
            return Edited(rows, [], [], [])
        items = rows["item"] if isinstance(rows["item"].dtype, pd.CategoricalDtype) else rows["item"].astype(str)
        is_dropped = items.isin(self.dropped).to_numpy()
        is_rekeyed = items.isin(list(self.keys)).to_numpy()
        scores = rows["score"].to_numpy(dtype=float, na_value=np.nan, copy=True)
        scores[is_rekeyed] = self._regraded(rows, is_rekeyed, scale)
        is_lost = is_rekeyed & np.isnan(scores)

        rekeyed = sorted(set(items[is_rekeyed & ~is_lost]))
        ungraded = sorted(set(items[is_rekeyed]) - set(rekeyed))
        dropped = sorted({*items[is_dropped], *ungraded})
        edits = f"{counted(len(dropped), 'item')} dropped and {len(rekeyed):,} rekeyed"
        notes = [f"This is the edition {self.name}, with {edits}."]
        if ungraded:
            notes.append(f"Dropped, since no stored answers can regrade them under a new key: {some_names(ungraded)}.")
        if models := sorted(set(rows["model"][is_lost & items.isin(rekeyed).to_numpy()].astype(str))):
            notes.append(f"With no stored answer, some rekeyed items are missing for {some_names(models)}.")
        if rekeyed and scale is not None:
            passed = set(items[is_rekeyed & (scale.to_unit(scores) == 1)])
            if unmatched := [item for item in rekeyed if item not in passed]:
                notes.append(f"No model gave the new key of {some_names(unmatched)}. Is it spelt as the answers are?")

        edited = _without(rows.assign(score=scores), is_dropped | is_lost)
        provenance = Provenance.of(rows)
        noted = replace(provenance, notes=list(dict.fromkeys([*provenance.notes, *notes])))
        return Edited(noted.onto(self._with_new_keys(edited) if "key" in edited else edited), dropped, rekeyed, notes)

    def _with_new_keys(self, table: pd.DataFrame) -> pd.DataFrame:
        new = table["item"].astype(str).map(self.keys).astype(object)
        return table.assign(key=new.where(new.notna(), table.get("key")))

    def _regraded(self, rows: pd.DataFrame, is_rekeyed: np.ndarray, scale: Scale | None) -> np.ndarray:
        """The new scores of those rows, with NaN where one cannot be known."""
        if not is_rekeyed.any() or scale is None or "answer" not in rows or not _marks_follow_answers(rows, scale):
            return np.full(is_rekeyed.sum(), np.nan)
        own = rows[is_rekeyed]
        items = own["item"].astype(str)
        answers = own["answer"].astype(object).map(_plain, na_action="ignore")
        right = {item: {_plain(part) for part in (key, *key.split(";"))} for item, key in self.keys.items()}
        is_right = np.array([answer in right[item] for item, answer in zip(items, answers, strict=True)])

        marks = pd.Series(scale.to_unit(own["score"].to_numpy(dtype=float, na_value=np.nan)), own.index)
        # An answer that could not be read is wrong under any key. One that was never recorded may have been right.
        is_unreadable = (
            answers.isna() & (marks == 0) & own["model"].isin(rows["model"][rows["answer"].notna()].unique())
        )
        is_one_attempt = own["attempts"].fillna(1).eq(1) if "attempts" in own else True
        is_known = (answers.notna() | is_unreadable) & marks.isin([0, 1]) & is_one_attempt
        item_has_answers = answers.notna().groupby(items.to_numpy()).transform("any")
        return np.where(is_known & item_has_answers, scale.from_unit(is_right.astype(float)), np.nan)


def _plain(answer: object) -> str:
    """One spelling for `b` and `B`, and for `5` and `5.0`."""
    text = " ".join(str(answer).split()).casefold()
    whole, point, decimals = text.partition(".")
    return whole if point and whole.lstrip("-").isdecimal() and not decimals.strip("0") else text


def _marks_follow_answers(rows: pd.DataFrame, scale: Scale) -> bool:
    """False for a metric such as a judge's rating or a check of format, on which a key has no bearing."""
    names = rows["item"].drop_duplicates()
    sampled = rows[rows["item"].isin(names.iloc[:: 1 + len(names) // _ITEMS_SAMPLED])].dropna(
        subset=["answer", "score"]
    )
    marked = pd.DataFrame(
        {
            "item": sampled["item"].astype(str),
            "answer": sampled["answer"].astype(object).map(_plain),
            "mark": scale.to_unit(sampled["score"].to_numpy(dtype=float)),
        }
    ).drop_duplicates()
    is_right = marked["mark"] > 0
    is_odd = marked.duplicated(["item", "answer"]) | (is_right & marked[is_right].duplicated("item"))
    return marked["item"][is_odd].nunique() <= (1 - _FOLLOWING) * marked["item"].nunique()


def _without(rows: pd.DataFrame, is_gone: np.ndarray) -> pd.DataFrame:
    kept = rows[~is_gone].reset_index(drop=True)
    categorical = kept.select_dtypes("category")
    return kept.assign(**{str(name): column.cat.remove_unused_categories() for name, column in categorical.items()})
