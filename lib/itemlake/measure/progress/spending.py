"""What each model spent on each item: dollars, tokens or seconds. An unknown amount is NaN, never 0."""

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.tidy import coded
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.progress.facts import amounts_in, described
from itemlake.wording import counted

DOLLARS = "cost"
TOKENS = "tokens"
AUTO = "auto"
_TOKENS_A_PRICE = 1_000_000


def spending_of(
    rows: pd.DataFrame, responses: Responses, cost: str, models: pd.DataFrame | None, warnings: Warnings
) -> tuple[str, np.ndarray]:
    """The column that was used, and its (models, items) means over the scored rows."""
    if cost not in (DOLLARS, TOKENS, AUTO) and cost not in rows:
        raise BadInput(f"The data have no {cost} column. They have: {', '.join(map(str, rows))}.")
    rows = rows[rows["score"].notna()]
    model_codes, model_names = coded(rows["model"])
    item_codes, item_names = coded(rows["item"])
    for name in [DOLLARS, TOKENS, "seconds"] if cost == AUTO else [cost]:
        notes = Warnings()
        amounts = _amounts(rows, name, described(models, model_names).iloc[model_codes], notes)
        known = np.isfinite(amounts)
        if len(np.unique(model_codes[known & (amounts > 0)])) >= 2:
            warnings.extend(notes)
            means = pd.Series(amounts[known]).groupby([model_codes[known], item_codes[known]]).mean().unstack()
            means = means.set_axis(model_names[means.index]).set_axis(item_names[means.columns], axis=1)
            return name, means.reindex(index=responses.models, columns=responses.items).to_numpy()
    wanted = "cost, tokens or seconds" if cost == AUTO else cost
    raise InsufficientData(f"A frontier needs the {wanted} of two models' responses, in a column of that name.")


def _amounts(rows: pd.DataFrame, name: str, models: pd.DataFrame, warnings: Warnings) -> np.ndarray:
    """`models` has a row for each of `rows`."""
    stated = amounts_in(rows, name)
    if name == TOKENS and name not in rows:
        return amounts_in(rows, "input_tokens") + amounts_in(rows, "output_tokens")
    if name != DOLLARS or not {"input_price", "output_price"} <= set(models):
        return stated
    read = amounts_in(rows, "input_tokens") * amounts_in(models, "input_price")
    written = amounts_in(rows, "output_tokens") * amounts_in(models, "output_price")
    priced = (read + written) / _TOKENS_A_PRICE
    is_filled = np.isnan(stated) & np.isfinite(priced)
    if is_filled.any():
        warnings.add(
            f"The costs of {counted(is_filled.sum(), 'response')} come from list prices, with no cache discount."
        )
    return np.where(is_filled, priced, stated)
