"""What moved between two calibrations, once both are on one scale."""

import numpy as np
import pandas as pd
import scipy

from itemlake.measure.core.significance import q_values
from itemlake.measure.irt.linking import Link

_FDR = 0.05


def movements(link: Link, abilities: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    """A row for each shared ability, difficulty and discrimination, with the clearest change first.

    `link` is the later fit on the earlier's scale, and `abilities` and `items` are the earlier's tables. The errors
    take the fits as independent. Where they share responses, that understates the evidence of a move.
    """
    tables = [
        _changes(abilities, link.abilities, key="model", parameter="theta", error="se"),
        _changes(items, link.items, key="item", parameter="difficulty", error="difficulty_se"),
        _changes(items, link.items, key="item", parameter="discrimination", error="discrimination_se"),
    ]
    # An empty table could change the columns' types, so it serves only if there is no other.
    filled = [table for table in tables if len(table)]
    table = pd.concat(filled) if filled else tables[0]
    table["moved"] = table["q_value"] <= _FDR
    clearest_first = np.argsort(-_absolute_z(table), kind="stable")
    return table.iloc[clearest_first].reset_index(drop=True)


def _changes(earlier: pd.DataFrame, later: pd.DataFrame, key: str, parameter: str, error: str) -> pd.DataFrame:
    """Of one parameter, with q-values among its own rows."""
    before = earlier.set_index(key)[[parameter, error]].astype(float)
    after = later.set_index(key)[[parameter, error]].astype(float)
    before, after = before.align(after, join="inner", axis=0)
    table = pd.DataFrame(
        {
            "parameter": parameter,
            "before": before[parameter],
            "after": after[parameter],
            "change": after[parameter] - before[parameter],
            "se": np.hypot(before[error], after[error]),
        }
    )
    # A parameter with no error was fixed, as a Rasch fit's discriminations are.
    estimated = (before[error] > 0) & (after[error] > 0)
    table = table[estimated].rename_axis("name").reset_index()
    return table.assign(q_value=q_values(2 * scipy.stats.norm.sf(_absolute_z(table))))


def _absolute_z(table: pd.DataFrame) -> np.ndarray:
    return (table["change"] / table["se"]).abs().to_numpy()
