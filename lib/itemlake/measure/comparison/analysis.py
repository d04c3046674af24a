"""`compare`: is the difference between two models, or two conditions, real?"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import stats

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.responses import scale_as_read
from itemlake.measure.core.results import Z95, Diagnostics, Result
from itemlake.measure.core.significance import effective_count, holm
from itemlake.measure.core.tidy import numbers, require_columns

_POWER, _FEW_CLUSTERS = 0.8, 20
_CONTEXT = ("model", "judge", "condition")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """A difference is b's mean less a's, on the items that both met. A verdict is on b."""

    benchmarks: pd.DataFrame
    subtasks: pd.DataFrame
    _shown: ClassVar = {"comparison": "benchmarks"}

    @property
    def regressed(self) -> bool:
        return bool((self.benchmarks["verdict"] == "worse").any())


def compare(
    frame: pd.DataFrame,
    a: str,
    b: str,
    *,
    by: str = "model",
    cluster: str | None = None,
    alpha: float = 0.05,
    margin: float = 0.0,
) -> Comparison:
    """Compare the rows whose column `by` is `a` with those where it is `b`, for each benchmark, metric and subtask.

    `cluster` names a column that groups dependent items. A difference whose whole interval is within `margin` is
    "equivalent". A column `higher_is_better` gives each row's direction.
    """
    require_columns(frame, ["item", "score", by, *filter(None, [cluster])])
    a, b, labels = str(a), str(b), frame[by].astype(str)
    if a == b or not 0 < alpha < 1 or margin < 0:
        raise BadInput(f"Name two different {by}s, an alpha between 0 and 1, and a margin of 0 or more.")
    for name in (a, b):
        if not (labels == name).any():
            raise BadInput(f"No {by} is called {name!r}. There are: {', '.join(labels.unique()[:10])}.")
    rows = frame.assign(score=numbers(frame["score"]), is_b=labels == b)[labels.isin([a, b])].dropna(subset="score")
    rows = rows.assign(
        **{name: value for name, value in {"benchmark": "default", "metric": "score"}.items() if name not in rows}
    )
    wholes, parts, warnings = [], [], []
    for (benchmark, metric), own in rows.groupby(["benchmark", "metric"], observed=True):
        pairs, notes = _paired(own, by, cluster)
        warnings += [f"{benchmark}: {note}" for note in notes]
        read = scale_as_read(own)
        upward = own["higher_is_better"].iloc[0] if "higher_is_better" in own else read is None or read.higher_is_better
        named = {"benchmark": benchmark, "metric": metric, "higher_is_better": bool(upward)}
        if len(pairs):
            wholes.append(named | _test(pairs, alpha))
        if pairs["subtask"].nunique() > 1:
            parts += [named | {"subtask": name} | _test(some, alpha) for name, some in pairs.groupby("subtask")]
    if not wholes:
        raise InsufficientData(f"{a!r} and {b!r} have no scored item in common.")
    benchmarks = _judged(pd.DataFrame(wholes), alpha, margin)
    subtasks = _judged(pd.DataFrame(parts), alpha, margin) if parts else benchmarks[:0].assign(subtask=None)
    return Comparison(Diagnostics(a=a, b=b, warnings=dict.fromkeys(warnings)), benchmarks, subtasks)


def _paired(rows: pd.DataFrame, by: str, cluster: str | None) -> tuple[pd.DataFrame, list[str]]:
    """A row for each shared item. Like is set against like where the two sides have a judge or condition in common."""
    keys, notes = ["item"], []
    if rows["is_b"].nunique() < 2:
        return pd.DataFrame(columns=["subtask"]), ["only one of the two has results."]
    for name in (name for name in _CONTEXT if name != by and name in rows):
        ones, others = (set(rows[name][rows["is_b"] == side].astype(str)) for side in (False, True))
        if ones & others:
            keys.append(name)
        else:
            notes.append(f"the two sides have no {name} in common, which may explain the difference.")
    cells = rows.groupby([*keys, "is_b"], observed=True, dropna=False)["score"].mean().unstack()
    pairs = cells.dropna().groupby(level="item", observed=True).mean().set_axis(["a", "b"], axis=1)
    if (unpaired := rows["item"].nunique() - len(pairs)) > 0:
        notes.append(f"{unpaired:,} items that only one side met were left out.")
    facts = rows.drop_duplicates("item").set_index("item", drop=False).reindex(pairs.index)
    pairs["subtask"] = facts["subtask"].astype(object) if "subtask" in facts else None
    codes = pd.factorize(facts[cluster])[0] if cluster else np.full(len(pairs), -1)
    pairs["cluster"] = np.where(codes < 0, len(pairs) + np.arange(len(pairs)), codes)
    if cluster and pairs["cluster"].nunique() < min(_FEW_CLUSTERS, len(pairs)):
        notes.append(f"with {pairs['cluster'].nunique()} clusters, the interval is rough.")
    return pairs, notes


def mcnemar(gained: int, lost: int) -> float:
    return min(1.0, 2 * stats.binom.cdf(min(gained, lost), gained + lost, 0.5))


def _test(pairs: pd.DataFrame, alpha: float) -> dict[str, Any]:
    gaps, count, clusters = (pairs["b"] - pairs["a"]).to_numpy(), len(pairs), pairs["cluster"].nunique()
    difference, gained, lost = gaps.mean(), int((gaps > 0).sum()), int((gaps < 0).sum())
    if clusters == count and pairs[["a", "b"]].isin([0, 1]).all(axis=None):
        test, p_value = "McNemar", mcnemar(gained, lost)
        se = np.sqrt(gained + lost - (gained - lost) ** 2 / count) / count
        # Bonett and Price's interval, which holds when few items differ.
        up, down = (gained + 1) / (count + 2), (lost + 1) / (count + 2)
        low, high = (up - down + np.array([-Z95, Z95]) * np.sqrt((up + down - (up - down) ** 2) / (count + 2))).clip(
            -1, 1
        )
    else:
        test, sums = (
            "paired t" if clusters == count else "clustered t",
            pd.DataFrame({"gap": gaps, "n": 1}).groupby(pairs["cluster"].to_numpy()).sum(),
        )
        left_out = (gaps.sum() - sums["gap"]) / (count - sums["n"])
        se, law = (
            np.sqrt(left_out.var(ddof=0) * (clusters - 1)),
            stats.t(effective_count(pairs["cluster"].to_numpy()) - 1),
        )
        low, high = difference + np.array([-1, 1]) * law.ppf(0.975) * se
        # However alike the gaps, a handful of signs can agree by chance.
        p_value = np.maximum(
            2 * law.sf(abs(difference) / np.maximum(se, 1e-300)), 2.0 ** (1 - (sums["gap"] != 0).sum())
        ).clip(max=1)
    detectable = (stats.norm.ppf(1 - alpha / 2) + stats.norm.ppf(_POWER)) * (high - low) / (2 * Z95)
    return {
        **{"n_items": count, "score_a": pairs["a"].mean(), "score_b": pairs["b"].mean(), "difference": difference},
        **{"se": se, "low": low, "high": high, "gained": gained, "lost": lost, "test": test, "p_value": p_value},
        "detectable": detectable,
    }


def _judged(table: pd.DataFrame, alpha: float, margin: float) -> pd.DataFrame:
    table["holm_p_value"] = holm(table["p_value"].to_numpy(dtype=float))
    equivalent = (margin > 0) & (table["low"] >= -margin) & (table["high"] <= margin)
    real, gain = table["holm_p_value"] <= alpha, (table["difference"] > 0) == table.pop("higher_is_better")
    table["verdict"] = np.select([equivalent, real & gain, real], ["equivalent", "better", "worse"], "open")
    # At the level that this row would have to reach among the others.
    tests = (table["holm_p_value"].count() - table["p_value"].rank(method="min") + 1).clip(1)
    reach = (
        (stats.norm.ppf(1 - alpha / (2 * tests)) + stats.norm.ppf(_POWER)) * (table["high"] - table["low"]) / (2 * Z95)
    )
    distance = np.maximum(table["difference"].abs(), margin - table["difference"].abs())
    needed = np.ceil(table["n_items"] * ((reach / distance.where(distance > 1e-9)) ** 2 - 1)).clip(1, 1e12)
    return table.assign(more_items=needed.where(table["verdict"] == "open").astype("Int64"))
