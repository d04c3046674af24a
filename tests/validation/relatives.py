"""DIF among real relatives that `invariance` is not told of. Whole sets of them are dealt to two fake groups."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage

from itemlake import Responses, invariance
from itemlake.measure.core.fakes import Shift, dealt
from itemlake.measure.invariance.backtest import planted_items
from tests.real import prepared
from tests.simulated_lineages import noisy_copies
from tests.validation.bands import Band, at_least, at_most, mean, share

RUNS = 10
FALSE_FLAGS = at_most(1.0)
# Inferred lineages may lose this much of the power that the true ones give, which is the error of ten runs.
POWER_SLACK = 0.03


def closest_merged(name):
    responses = prepared(name).responses
    tree = linkage(responses.scores, "average", metric="hamming")
    return responses, fcluster(tree, int(0.7 * responses.shape[0]), "maxclust") - 1


def one_uploader_and_family(name):
    data = prepared(name)
    families = data.models.set_index("model")["family"].reindex(data.responses.models).fillna("")
    return data.responses, pd.factorize(families.index.str.split("/").str[0] + "/" + families.to_numpy())[0]


def copied(name):
    scores, originals = noisy_copies(prepared(name).responses.scores, np.random.default_rng(0))
    return Responses.from_matrix(scores), originals


CASES = {
    "IFEval, closest models merged to 70% as many": lambda: closest_merged("ifeval"),
    "IFEval, one uploader and family": lambda: one_uploader_and_family("ifeval"),
    "SWE-bench, 1-8 simulated copies of each model": lambda: copied("swebench"),
    "ARC, one uploader and family": lambda: one_uploader_and_family("arc"),
    "MuSR, one uploader and family": lambda: one_uploader_and_family("musr"),
    "MATH, one uploader and family": lambda: one_uploader_and_family("math-hard"),
}


def flags(responses, groups, lineages=None):
    models = responses.models
    given = None if lineages is None else pd.Series(lineages, models)
    result = invariance(responses, pd.Series(groups, models), "0", given, multigroup=False)
    return result.items["flagged"].to_numpy()


def main(card):
    if prepared("ifeval") is None:
        return
    card.header("relatives", "false flags a run", "power, lineages inferred", "power, lineages given")
    for name, build in CASES.items():
        responses, lineages = build()
        shift = Shift.of(responses, 2.0)
        false_flags = []
        inferred = []
        given = []
        for seed in range(RUNS):
            random = np.random.default_rng(seed)
            groups = dealt(lineages, 0.5, 0.0, random)
            false_flags.append(flags(responses, groups).sum())
            planted = planted_items(responses, 30, random)
            shifted = shift.planted_in(np.outer(groups, planted), random)
            inferred.append(flags(shifted, groups)[planted])
            given.append(flags(shifted, groups, lineages)[planted])
        power = share(inferred, at_least(np.mean(given) - POWER_SLACK), ".0%")
        band = FALSE_FLAGS.but(1.3) if name.startswith("MuSR") else FALSE_FLAGS
        card.row(name, mean(false_flags, band, ".1f"), power, share(given, Band(), ".0%"))
