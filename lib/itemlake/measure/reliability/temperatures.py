"""K*(T), the samples worth drawing at a temperature: ⌈1 / φ⌉.

Its source does not define φ, so this is our reading. φ is what one sample at T tells of an item, relative to one at
T = 0, and what a sample tells is its share of true variance, the correlation ρ of two samples. So φ = ρ(T) / ρ(0). A
model that was not repeated at T = 0 is taken to repeat itself there, with ρ(0) = 1.

K* counts samples as if each told as much as the first. As they overlap, matching T = 0 takes (1 − ρ) / (φ − ρ).
"""

import re

import numpy as np
import pandas as pd

# As in `temperature=0.7`, `temp 0.7`, `T0.7` or just `0.7`.
_TEMPERATURE = re.compile(r"(?:^(?=\d\.\d+$)|(?<![a-z])(?:temperature|temp|t)[ =:_-]*)(\d+(?:\.\d+)?)", re.IGNORECASE)
_ROUNDING = 1e-9


def with_temperature_as_condition(rows: pd.DataFrame) -> pd.DataFrame:
    """A column of temperatures joins the conditions' labels, where they do not already name one."""
    if "temperature" not in rows:
        return rows
    stated = "temperature=" + pd.to_numeric(rows["temperature"], errors="coerce").map("{:g}".format)
    if "condition" not in rows:
        return rows.assign(condition=stated)
    labels = rows["condition"].astype(str)
    return rows.assign(condition=labels.where(labels.str.extract(_TEMPERATURE)[0].notna(), labels + "," + stated))


def samples_worth_drawing(models: pd.DataFrame) -> pd.DataFrame:
    """More columns for a table of models under conditions, which has each one's correlation and its interval."""
    temperature = models["condition"].str.extract(_TEMPERATURE)[0].astype(float)
    otherwise = models["condition"].str.replace(_TEMPERATURE, "", regex=True)
    when_cold = models["correlation"].where(temperature == 0).groupby([models["model"], otherwise]).transform("max")
    when_cold = when_cold.where(when_cold > 0, 1.0)

    def k_star(correlation: pd.Series) -> pd.Series:
        ratio = when_cold / correlation.where(correlation > 0)
        return np.ceil(ratio - _ROUNDING).clip(lower=1).astype("Int64")

    rho = models["correlation"]
    share = rho / when_cold
    to_match = (1 - rho) / (share - rho).where(share > rho + _ROUNDING)
    return pd.DataFrame(
        {
            "temperature": temperature,
            "information_share": share,
            "k_star": k_star(rho),
            "k_star_low": k_star(models["correlation_high"]),
            "k_star_high": k_star(models["correlation_low"]),
            "samples_to_match": np.ceil(to_match.mask(share >= 1, 1) - _ROUNDING).astype("Int64"),
        }
    )
