import numpy as np

from itemlake import invariance
from tests.report import print_header, print_row
from tests.simulated import two_groups

SEEDS = 10
CASES = {
    "no DIF": {},
    "10% of items shifted by 1.2 logits": {"shifted": 0.1},
    "no DIF, 24 lineages": {"lineages": 24},
    "the same, lineages withheld": {"lineages": 24},
    "10% shifted, 24 lineages": {"lineages": 24, "shifted": 0.1},
    "no DIF, 40% missing, unevenly": {"observed": 0.6},
    "no DIF, 25 v 25 models": {"size": 25},
    "24 fractional scores, no DIF": {"precision": 30, "items": 24},
    "24 fractional scores, 5 shifted": {"precision": 30, "items": 24, "shifted": 0.2},
}


def main():
    print_header(
        "case",
        "clean items flagged",
        "their intervals cover",
        "shifted items found",
        "false discoveries",
        "scalar supported",
    )
    for name, settings in CASES.items():
        flagged, covers, shifted, scalar = [], [], [], 0
        for seed in range(100, 100 + SEEDS):
            data = two_groups(seed, **settings)
            result = invariance(data.responses, data.groups, lineages=None if "withheld" in name else data.lineages)
            items = result.items
            flagged.append(items["flagged"])
            covers.append((items["low"] * items["high"] < 0)[~data.shifted & items["delta"].notna()].mean())
            shifted.append(data.shifted)
            scalar += result.summary.loc[0, "supported_level"] == "scalar"
        flagged, shifted = np.concatenate(flagged), np.concatenate(shifted)
        power = [f"{flagged[shifted].mean():.1%}", f"{(~shifted[flagged]).mean():.1%}"] if shifted.any() else ["", ""]
        print_row(name, f"{flagged[~shifted].mean():.2%}", f"{np.mean(covers):.1%}", *power, f"{scalar} of {SEEDS}")
