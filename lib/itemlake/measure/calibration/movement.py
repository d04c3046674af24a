"""What moved between two calibrations, once both are on one scale."""

import numpy as np
import pandas as pd
from scipy.stats import norm

from itemlake.measure.core.significance import q_values
from itemlake.measure.irt.linking import Link

_FDR = 0.05


def movements(link: Link, abilities: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    """A row for each shared ability, difficulty and discrimination. `link` is the later fit, on the earlier's scale.

    The errors take the fits as independent. Where they share responses, that understates the evidence of a move.
    """
    compared = [
        ("model", "theta", "se", abilities, link.abilities),
        ("item", "difficulty", "difficulty_se", items, link.items),
        ("item", "discrimination", "discrimination_se", items, link.items),
    ]
    tables = []
    for key, name, error, *sides in compared:
        before, after = (one.set_index(key)[[name, error]].astype(float) for one in sides)
        before, after = before.align(after, join="inner", axis=0)
        change, se = after[name] - before[name], np.hypot(before[error], after[error])
        columns = {"parameter": name, "before": before[name], "after": after[name], "change": change, "se": se}
        table = pd.DataFrame(columns)[(before[error] > 0) & (after[error] > 0)].rename_axis("name").reset_index()
        tables.append(table.assign(q_value=q_values(2 * norm.sf((table["change"] / table["se"]).abs().to_numpy()))))
    table = pd.concat([one for one in tables if len(one)] or tables[:1])
    order = np.argsort(-(table["change"] / table["se"]).abs().to_numpy(), kind="stable")
    return table.assign(moved=table["q_value"] <= _FDR).iloc[order].reset_index(drop=True)
