"""`generalizability`: where the noise in a score comes from, and what to buy next."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.responses import scored
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.tidy import coded, require_columns, require_one_benchmark
from itemlake.measure.reliability.decisions import five_decisions
from itemlake.measure.reliability.designs import Planner
from itemlake.measure.reliability.equations import Blocking
from itemlake.measure.reliability.flips import flip_table
from itemlake.measure.reliability.latent import fit_latent
from itemlake.measure.reliability.layout import REPEAT, Layout
from itemlake.measure.reliability.moments import freedom, henderson, plausible_values
from itemlake.measure.reliability.planning import Study, flip_chance, with_interval
from itemlake.measure.reliability.reml import reml
from itemlake.measure.reliability.repeats import one_row_an_attempt

METHODS, LIKELIHOODS = ("auto", "henderson", "reml"), ("linear", "binomial", "ordinal", "ordinal-by-judge")
_MOST_FACETS, _MOST_CATEGORIES, _FEW_LEVELS, _FEW_SCORES, _SPARSE = 5, 21, 4, 10, 0.7
# In `Blocking.size`: what `auto` takes on, and what fits in about 3 GB.
_EASY_SIZE, _LARGEST_SIZE = 2.5e7, 6e7


@dataclass(frozen=True, eq=False, repr=False)
class Generalizability(Result):
    components: pd.DataFrame
    # The observed design is first.
    designs: pd.DataFrame
    flips: pd.DataFrame
    decisions: pd.DataFrame
    quartiles: pd.DataFrame
    planner: Planner = field(compare=False)
    _shown: ClassVar = {
        "variance_components": "components",
        "study_designs": "designs",
        "reliability_decisions": "decisions",
    }

    def design(self, **sizes: float) -> pd.Series:
        """A row of `designs` for any sizes, such as `design(item=500, judge=3)`. The others stay as observed."""
        return self.planner.rows(self.planner.study.like_observed(**sizes), "planned").iloc[0]

    def flips_under(self, **sizes: float) -> pd.DataFrame:
        study = self.planner.study
        error = study.planned(study.like_observed(**sizes)).errors(self.planner.linear)[1][0]
        pairs = self.flips[["rank", "higher", "lower", "gap"]]
        return pairs.assign(flip_probability=flip_chance(self.planner.gaps, error))


@falls_back_to_cpu
def generalizability(
    frame: pd.DataFrame,
    facets: Sequence[str],
    target: str = "model",
    *,
    fixed: Collection[str] = (),
    nested: Mapping[str, str | Sequence[str]] | None = None,
    method: str = "auto",
    likelihood: str = "linear",
    goal: float = 0.8,
    costs: Mapping[str, float] | None = None,
    seed: int = 0,
    device: str | None = None,
) -> Generalizability:
    """Split the variance of `score` between `target`, the `facets` and their interactions, all named by column.

    Nesting is read from the labels; `nested` adds it where labels are reused, as in {"condition": "item"}. `costs`
    prices one `score` (by default 1), and one level of any component, such as `item` or `model:item`.
    """
    facets, fixed = [name for name in dict.fromkeys(_listed(facets)) if name != target], frozenset(_listed(fixed))
    parents = {name: frozenset(_listed(outer)) for name, outer in (nested or {}).items()}
    costs = {"score": 1.0, **(costs or {})}
    _check(facets, target, fixed, parents, method, likelihood, goal, costs)
    require_columns(frame, [target, *facets, "score"])
    require_one_benchmark(frame, except_for=[target, *facets])
    rows = one_row_an_attempt(scored(frame))
    objects, names = coded(rows[target])
    scores, random = rows["score"].to_numpy(), np.random.default_rng(seed)
    if len(names) < 2 or not np.ptp(scores):
        raise InsufficientData(f"Reliability needs two of {target} or more, and scores that are not all equal.")
    layout = Layout({target: objects} | {name: coded(rows[name])[0] for name in facets}, parents)
    if layout.object not in layout.identified[:-1]:
        raise InsufficientData(
            f"The variance between {target}s cannot be estimated. {layout.confounding(layout.object)}"
        )
    study, raw = Study(layout, fixed), henderson(layout, scores)
    study.cost(study.like_observed(), costs)

    linear, draws, facts = _linear(layout, scores, raw, method, random, resolve_device(device))
    variances = linear
    if likelihood != "linear":
        variances, draws, facts = _latent(layout, scores, linear, likelihood, random, resolve_device(device))
    flips = flip_table(study, scores, linear, names[layout.within(layout.object, frozenset([target]))], random)
    planner = Planner(study, variances, draws, linear, flips["gap"].to_numpy(), goal, costs)
    designs = planner.table()
    decisions, quartiles = five_decisions(planner, designs, flips, scores, random)
    components = _components(layout, variances, draws, raw if likelihood == "linear" else np.nan, facts["scale"])
    diagnostics = Diagnostics(
        **facts,
        likelihood=likelihood,
        n_scores=layout.size,
        balanced=layout.is_balanced,
        nested={name: sorted(outer) for name, outer in layout.parents.items() if outer and name != REPEAT},
        **designs.iloc[0].filter(regex="^(generalizability|dependability|ceiling|detectable_gap)").to_dict(),
        warnings=_warnings(study, facts),
    )
    return Generalizability(diagnostics, components, designs, flips, decisions, quartiles, planner)


def _listed(names: str | Collection[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _check(
    facets: list[str],
    target: str,
    fixed: frozenset[str],
    parents: Mapping[str, frozenset[str]],
    method: str,
    likelihood: str,
    goal: float,
    costs: Mapping[str, float],
) -> None:
    strangers = sorted(fixed.difference(facets) | set(parents).union(*parents.values()) - {target, *facets})
    faults = {
        f"method={method!r} is not known. Choose from {', '.join(METHODS)}.": method not in METHODS,
        f"likelihood={likelihood!r} is not known. Choose from {', '.join(LIKELIHOODS)}.": likelihood not in LIKELIHOODS,
        f"{strangers[:1]} is fixed or nested, but is not among the facets {facets}.": strangers,
        f"A study takes 1 to {_MOST_FACETS} facets besides the target.": not 1 <= len(facets) <= _MOST_FACETS,
        "No facet may be called score, repeat or residual.": {"score", REPEAT, "residual"} & {target, *facets},
        "goal should lie between 0 and 1.": not 0 < goal < 1,
        "Costs should be 0 or more, and not all 0.": min(costs.values()) < 0 or not sum(costs.values()) > 0,
        "ordinal-by-judge needs judge among the facets.": likelihood == "ordinal-by-judge" and "judge" not in facets,
    }
    for message, holds in faults.items():
        if holds:
            raise BadInput(message)


def _require_room(blocking: Blocking, remedy: str) -> None:
    if blocking.size > _LARGEST_SIZE:
        raise InsufficientData(
            f"This design is too large for a likelihood fit. Use {remedy}, or a sample of the items."
        )


def _linear(
    layout: Layout, scores: np.ndarray, raw: np.ndarray, method: str, random: np.random.Generator, device: torch.device
) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
    variances, facts = raw, {"method": "henderson", "converged": True, "scale": "observed"}
    if method == "reml" or (method == "auto" and not layout.is_balanced):
        blocking = Blocking.cheapest(layout)
        if method == "reml" or blocking.size <= _EASY_SIZE:
            _require_room(blocking, "method='henderson'")
            variances, converged = reml(layout, blocking, scores, raw, device)
            facts |= {"method": "reml", "converged": converged}
    return variances.clip(0), plausible_values(layout, variances, random), facts


def _latent(
    layout: Layout,
    scores: np.ndarray,
    start: np.ndarray,
    likelihood: str,
    random: np.random.Generator,
    device: torch.device,
) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
    categories, values = pd.factorize(scores, sort=True)
    if len(values) > (most := 2 if likelihood == "binomial" else _MOST_CATEGORIES):
        raise InsufficientData(
            f"The {likelihood} likelihood takes up to {most} distinct scores, and these have {len(values):,}. "
            "Round them, or use the linear one."
        )
    _require_room(blocking := Blocking.cheapest(layout), "the linear one")
    raters = layout.codes["judge"] if likelihood == "ordinal-by-judge" else np.zeros(len(scores), dtype=np.int64)
    found = fit_latent(layout, blocking, categories, raters, start, device)
    draws = plausible_values(layout, np.append(found.variances[:-1], found.noise), random)
    draws[:, -1] = found.variances[-1]
    facts = {
        "method": "laplace",
        "converged": found.converged,
        "scale": "logit",
        "log_likelihood": found.log_likelihood,
    }
    return found.variances, draws, facts | {"thresholds": found.thresholds.tolist(), "scales": found.scales.tolist()}


def _components(layout: Layout, variances: np.ndarray, draws: np.ndarray, raw: Any, scale: str) -> pd.DataFrame:
    variance, low, high = with_interval("", variances, draws.clip(0)).values()
    columns = {"variance": variance, "share": variance / variance.sum(), "low": low, "high": high, "raw_variance": raw}
    found = pd.DataFrame(columns | {"freedom": freedom(layout)}, index=map(layout.name, layout.identified))
    table = found.reindex(pd.Index(map(layout.name, layout.terms), name="component")).reset_index()
    notes = [None if term in layout.identified else layout.confounding(term) for term in layout.terms]
    return table.assign(identified=table["variance"].notna(), note=notes, scale=scale)


def _warnings(study: Study, facts: Mapping[str, Any]) -> list[str]:
    layout = study.layout
    unseen = [layout.name(term) for term in layout.terms if term not in layout.identified]
    random_facets = [name for name in layout.codes if name != REPEAT and name not in study.fixed]
    counts = {name: layout.levels(layout.of(name)) for name in random_facets}
    alone = [name for name in random_facets if counts[name] == 1]
    few = [name for name in random_facets if 1 < counts[name] < _FEW_LEVELS]
    thin = [layout.name(term) for term in layout.identified[:-1] if layout.size < _FEW_SCORES * layout.levels(term)]
    conditions = {
        f"The design cannot identify {', '.join(unseen)}.": unseen,
        f"With one {' and one '.join(alone)}, the coefficients hold for that one alone.": alone,
        f"Two or three levels of {' and '.join(few)} estimate a component badly.": few,
        "Much of the design is empty. Henderson's method is biased if who met what depends on the scores.": (
            facts["method"] == "henderson" and layout.filled < _SPARSE
        ),
        f"{' and '.join(thin)} rest on few scores a level, so they and their intervals run low.": (
            thin and facts["method"] == "laplace"
        ),
        "The fit did not converge.": not facts["converged"],
    }
    return [warning for warning, holds in conditions.items() if holds]
