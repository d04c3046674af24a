"""`rate_detectors`: is a model perceptive, or only quick to flag?

Each model says, of each case, whether each subtype is present. Signal detection theory gives

    P(flag) = Φ(t·(d + δ) − c − κ + λ·o)

where t is 1 if the subtype is present, and o is 1 if it is absent and the case has some other subtype.

- d, the sensitivity d′, and c, the criterion, belong to the model.
- κ, a shift in every model's criterion, belongs to the subtype.
- δ, a deviation in sensitivity, belongs to the model and the subtype.
- λ, the cascade, belongs to the model: how far another subtype draws false flags from it.

All are in SDs of the latent noise, and κ and δ sum to zero over the subtypes. Held-out cases choose among three nested
families: with neither δ nor λ, with δ, and with both.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import helmert
from scipy.special import ndtr

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.results import Z95, Diagnostics, Result
from itemlake.measure.core.splits import folds_of_units
from itemlake.measure.core.tidy import coded, numbers, require_columns
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.prediction.folds import FOLDS
from itemlake.measure.prediction.probit import Probit
from itemlake.measure.prediction.scorecard import Scored

# The blocks of parameters in each family, the simplest family first.
_FAMILIES = {
    "common": ("sensitivity", "criterion", "subtype"),
    "by-subtype": ("sensitivity", "criterion", "subtype", "deviation"),
    "cascade": ("sensitivity", "criterion", "subtype", "deviation", "cascade"),
}
_PRIOR_MEANS = {"sensitivity": 1.0, "criterion": 0.0, "subtype": 0.0, "deviation": 0.0, "cascade": 0.0}
_PRIOR_SDS = {"sensitivity": 1.0, "criterion": 1.0, "subtype": 1.0, "deviation": 0.5, "cascade": 0.5}
# Each model's own flag rate, which takes no notice of the truth.
_BASELINE = "model-mean"
_LEAST_CASES = 20
_MOST_PARAMETERS = 5000


@dataclass(frozen=True, eq=False, repr=False)
class Detectors(Result):
    family: str
    detectors: pd.DataFrame
    subtypes: pd.DataFrame
    scores: pd.DataFrame
    _shown: ClassVar = {"detector_scores": "scores"}


@dataclass(frozen=True)
class _Flags:
    """The rows of the user's frame, and the design that they give."""

    # (rows,): codes from 0.
    model: np.ndarray
    case: np.ndarray
    subtype: np.ndarray
    # (rows,): 0 or 1. `distracted` is o in the formula.
    truth: np.ndarray
    flag: np.ndarray
    distracted: np.ndarray
    # What the codes stand for.
    models: np.ndarray
    cases: np.ndarray
    subtypes: np.ndarray

    @property
    def can_show_cascade(self) -> bool:
        """The cascade is the difference between clean cases and cases with only other subtypes, so it needs both."""
        return len(set(self.distracted[self.truth == 0])) > 1

    @cached_property
    def contrasts(self) -> sparse.csr_array:
        """(subtypes, subtypes − 1): from free parameters to terms that sum to zero."""
        return sparse.csr_array(helmert(len(self.subtypes)).T)

    @cached_property
    def contrasts_by_model(self) -> sparse.csr_array:
        """The same for every model at once, with a row for each model and subtype."""
        return sparse.kron(sparse.eye_array(len(self.models)), self.contrasts, "csr")

    @cached_property
    def blocks(self) -> dict[str, sparse.csr_array]:
        """The design's columns for each block of parameters."""
        n_models = len(self.models)
        n_subtypes = len(self.subtypes)
        minus_ones = -np.ones(len(self.flag))
        pair = self.model * n_subtypes + self.subtype
        return {
            "sensitivity": _indicators(self.model, n_models, self.truth),
            "criterion": _indicators(self.model, n_models, minus_ones),
            "subtype": _indicators(self.subtype, n_subtypes, minus_ones) @ self.contrasts,
            "deviation": _indicators(pair, n_models * n_subtypes, self.truth) @ self.contrasts_by_model,
            "cascade": _indicators(self.model, n_models, self.distracted),
        }

    def probit(self, family: str) -> Probit:
        names = _FAMILIES[family]
        widths = [self.blocks[name].shape[1] for name in names]
        return Probit(
            design=sparse.hstack([self.blocks[name] for name in names], "csr"),
            prior_means=np.repeat([_PRIOR_MEANS[name] for name in names], widths),
            prior_sds=np.repeat([_PRIOR_SDS[name] for name in names], widths),
        )

    def selectors(self, family: str) -> dict[str, sparse.csr_array]:
        """For each of the family's blocks, the matrix that picks it out of all the parameters."""
        widths = {name: self.blocks[name].shape[1] for name in _FAMILIES[family]}
        identity = sparse.eye_array(sum(widths.values()), format="csr")
        selectors = {}
        start = 0
        for name, width in widths.items():
            selectors[name] = identity[start : start + width]
            start += width
        return selectors


@dataclass(frozen=True)
class _Posterior:
    mode: np.ndarray
    covariance: np.ndarray

    def columns(self, name: str, combinations: sparse.csr_array) -> dict[str, np.ndarray]:
        """The estimate and interval of each row of `combinations` times the parameters."""
        value = combinations @ self.mode
        se = np.sqrt(combinations.multiply(combinations @ self.covariance).sum(1))
        return {name: value, f"{name}_low": value - Z95 * se, f"{name}_high": value + Z95 * se}


def rate_detectors(frame: pd.DataFrame, *, seed: int = 0) -> Detectors:
    """From columns model, case, subtype, truth and flag, the last two 0 or 1. Held-out cases choose the family."""
    flags = _read(frame)
    families = ["common"]
    if len(flags.subtypes) > 1:
        families.append("by-subtype")
    if flags.can_show_cascade:
        families.append("cascade")
    scored = _cross_validated(flags, families, seed)
    family, scores = _chosen(scored, families)

    probit = flags.probit(family)
    mode = probit.mode(flags.flag)
    posterior = _Posterior(mode.parameters, probit.covariance(mode.parameters))

    warnings = Warnings()
    if family == "cascade":
        warnings.add("Incomplete truth labels look like a cascade too.")
    if not scored.beats(family, _BASELINE):
        warnings.add("The flags follow the truth no better than each model's flag rate does.")
    if len(flags.subtypes) > 1 and not flags.can_show_cascade:
        warnings.add("A cascade was not tested for. That needs both cases with no subtype and cases with only some.")
    return Detectors(
        diagnostics=Diagnostics(converged=mode.converged, detection_family=family, warnings=warnings),
        family=family,
        detectors=_by_model(flags, family, posterior),
        subtypes=_by_model_and_subtype(flags, family, posterior),
        scores=scores,
    )


def _read(frame: pd.DataFrame) -> _Flags:
    require_columns(frame, ["model", "case", "subtype", "truth", "flag"])
    frame = frame.dropna(subset=["truth", "flag"])
    truth = numbers(frame["truth"])
    flag = numbers(frame["flag"])
    if not np.isin([truth, flag], (0, 1)).all():
        raise BadInput("truth and flag should be 0 or 1.")
    model, models = coded(frame["model"])
    case, cases = coded(frame["case"])
    subtype, subtypes = coded(frame["subtype"])
    if len(cases) < _LEAST_CASES or len(set(truth)) < 2:
        raise InsufficientData(
            f"Rating detectors needs {_LEAST_CASES} cases, some with a subtype present and some without."
        )
    if len(models) * (len(subtypes) + 2) > _MOST_PARAMETERS:
        raise InsufficientData(f"Rating detectors takes at most {_MOST_PARAMETERS:,} pairs of model and subtype.")

    present = np.zeros((len(cases), len(subtypes)))
    present[case, subtype] = truth
    if (present[case, subtype] != truth).any():
        raise BadInput("The truth of a case and subtype differs between rows.")
    distracted = (1 - truth) * (present.sum(1) > 0)[case]
    return _Flags(model, case, subtype, truth, flag, distracted, models, cases, subtypes)


def _indicators(codes: np.ndarray, n_codes: int, values: np.ndarray) -> sparse.csr_array:
    """(rows, codes), with each row's value in the column of its code."""
    return sparse.csr_array((values, (np.arange(len(codes)), codes)), (len(codes), n_codes))


def _cross_validated(flags: _Flags, families: list[str], seed: int) -> Scored:
    """Every flag, as predicted from the other folds' cases."""
    folds = folds_of_units(len(flags.cases), FOLDS, np.random.default_rng(seed))[flags.case]
    probits = {family: flags.probit(family) for family in families}
    predictions = {name: np.zeros(len(flags.flag)) for name in (_BASELINE, *families)}
    for fold in range(FOLDS):
        hidden = folds == fold
        shown = ~hidden
        flag_rates = (np.bincount(flags.model, flags.flag * shown) + 0.5) / (np.bincount(flags.model, shown) + 1)
        predictions[_BASELINE][hidden] = flag_rates[flags.model[hidden]]
        for family, probit in probits.items():
            mode = probit.on_rows(shown).mode(flags.flag[shown])
            predictions[family][hidden] = ndtr(probit.design[hidden] @ mode.parameters)
    return Scored("cases", flags.flag, flags.model, flags.case, predictions)


def _chosen(scored: Scored, families: list[str]) -> tuple[str, pd.DataFrame]:
    """The family and the scorecard. A richer family must clearly beat the one chosen so far to take its place."""
    chosen = families[0]
    rows = [scored.row(_BASELINE, baseline=None), scored.row(chosen, baseline=_BASELINE)]
    for family in families[1:]:
        row = scored.row(family, baseline=chosen)
        rows.append(row)
        if row.beats_baseline:
            chosen = family
    scores = pd.DataFrame(rows)
    return chosen, scores.assign(used=scores["predictor"] == chosen)


def _by_model(flags: _Flags, family: str, posterior: _Posterior) -> pd.DataFrame:
    selectors = flags.selectors(family)
    columns = {"model": flags.models}
    for name in ("sensitivity", "criterion", "cascade"):
        if name in selectors:
            columns |= posterior.columns(name, selectors[name])
    return pd.DataFrame(columns)


def _by_model_and_subtype(flags: _Flags, family: str, posterior: _Posterior) -> pd.DataFrame:
    """The sensitivity d + δ, which is d alone in the common family."""
    selectors = flags.selectors(family)
    model = np.repeat(np.arange(len(flags.models)), len(flags.subtypes))
    combinations = selectors["sensitivity"][model]
    if "deviation" in selectors:
        combinations = combinations + flags.contrasts_by_model @ selectors["deviation"]
    labels = {"model": flags.models[model], "subtype": np.tile(flags.subtypes, len(flags.models))}
    return pd.DataFrame(labels | posterior.columns("sensitivity", combinations))
