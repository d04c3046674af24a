"""`generalizability`: where the noise in a score comes from, and what to buy next.

The steps are those of generalizability theory. The labels give the design (`layout`). The scores' variance is split
into its components (`components`). From those follow the chances that ranks flip (`flips`), the reliability and cost of
other designs (`planning`, `designs`), and what to do about it (`decisions`).
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.responses import scored
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.tidy import coded, require_columns, require_one_benchmark
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.reliability.attempts import one_row_an_attempt
from itemlake.measure.reliability.components import Components, latent_components, linear_components
from itemlake.measure.reliability.decisions import five_decisions
from itemlake.measure.reliability.designs import Planner
from itemlake.measure.reliability.flips import flip_chance, flip_table
from itemlake.measure.reliability.layout import REPEAT, Layout, Term
from itemlake.measure.reliability.planning import Study
from itemlake.measure.reliability.tasks import MOST_TOTALS, too_many_totals

METHODS = ("auto", "henderson", "reml")
LIKELIHOODS = ("linear", "binomial", "ordinal", "ordinal-by-judge")
_MOST_FACETS = 5
# Below these, a warning is given: levels of a facet, scores a level, and the share of cells that are filled.
_FEW_LEVELS = 4
_FEW_SCORES = 10
_SPARSE = 0.7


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
        """The chance that each pair of neighbours would swap under the design that `design` takes these sizes for."""
        study = self.planner.study
        error = study.planned(study.like_observed(**sizes)).errors(self.planner.linear).relative[0]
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

    The model is score = mean + an independent random effect for each of those + residual, in the scores' own units.
    Under a likelihood other than `linear`, that sum is a logit, and the logistic residual fixes its unit.

    Nesting is read from the labels; `nested` adds it where labels are reused, as in {"condition": "item"}. `costs`
    prices one `score` (by default 1), and one level of any component, such as `item` or `model:item`.
    """
    facets = [name for name in dict.fromkeys(_listed(facets)) if name != target]
    fixed = frozenset(_listed(fixed))
    parents = {name: frozenset(_listed(outer)) for name, outer in (nested or {}).items()}
    costs = {"score": 1.0, **(costs or {})}
    _check_estimator(method, likelihood)
    _check_facets(target, facets, fixed, parents)
    _check_plan(goal, costs)
    if likelihood == "ordinal-by-judge" and "judge" not in facets:
        raise BadInput("ordinal-by-judge needs judge among the facets.")
    require_columns(frame, [target, *facets, "score"])
    require_one_benchmark(frame, except_for=[target, *facets])

    warnings = Warnings()
    rows = one_row_an_attempt(scored(frame), warnings)
    scores = rows["score"].to_numpy()
    layout, object_names = _read_layout(rows, target, facets, parents)
    study = Study(layout, fixed)
    # A cost that prices nothing is refused before the fit, which may be long.
    study.priced_terms(costs)

    random = np.random.default_rng(seed)
    where = resolve_device(device)
    linear = linear_components(layout, scores, method, random, where)
    components = linear
    if likelihood != "linear":
        components = latent_components(layout, scores, linear, likelihood, random, where)

    flips = flip_table(study, scores, linear.variances, object_names, random)
    planner = Planner(
        study=study,
        variances=components.variances,
        draws=components.draws,
        linear=linear.variances,
        gaps=flips["gap"].to_numpy(),
        goal=goal,
        costs=costs,
    )
    designs = planner.table()
    decisions, quartiles = five_decisions(planner, designs, flips, scores, random)

    # Flips and gaps rest on the linear fit under every likelihood.
    converged = components.converged and linear.converged
    _warn_of_design(warnings, study)
    _warn_of_estimator(warnings, layout, components.method)
    if not converged:
        warnings.add("The fit did not converge.")
    diagnostics = Diagnostics(
        method=components.method,
        converged=converged,
        scale=components.scale,
        **_latent_diagnostics(components),
        likelihood=likelihood,
        n_scores=layout.size,
        balanced=layout.is_balanced,
        nested={name: sorted(outer) for name, outer in layout.parents.items() if outer and name != REPEAT},
        **designs.iloc[0].filter(regex="^(generalizability|dependability|ceiling|detectable_gap)").to_dict(),
        warnings=warnings,
    )
    return Generalizability(diagnostics, components.table(layout), designs, flips, decisions, quartiles, planner)


def _listed(names: str | Collection[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _check_estimator(method: str, likelihood: str) -> None:
    if method not in METHODS:
        raise BadInput(f"method={method!r} is not known. Choose from {', '.join(METHODS)}.")
    if likelihood not in LIKELIHOODS:
        raise BadInput(f"likelihood={likelihood!r} is not known. Choose from {', '.join(LIKELIHOODS)}.")


def _check_facets(target: str, facets: list[str], fixed: frozenset[str], parents: Mapping[str, Term]) -> None:
    columns = {target, *facets}
    in_nesting = set(parents).union(*parents.values())
    strangers = sorted(fixed.difference(facets) | (in_nesting - columns))
    if strangers:
        raise BadInput(f"{strangers[:1]} is fixed or nested, but is not among the facets {facets}.")
    if not 1 <= len(facets) <= _MOST_FACETS:
        raise BadInput(f"A study takes 1 to {_MOST_FACETS} facets besides the target.")
    if columns & {"score", REPEAT, "residual"}:
        raise BadInput("No facet may be called score, repeat or residual.")


def _check_plan(goal: float, costs: Mapping[str, float]) -> None:
    if not 0 < goal < 1:
        raise BadInput("goal should lie between 0 and 1.")
    if min(costs.values()) < 0 or not sum(costs.values()) > 0:
        raise BadInput("Costs should be 0 or more, and not all 0.")


def _read_layout(
    rows: pd.DataFrame, target: str, facets: list[str], parents: Mapping[str, Term]
) -> tuple[Layout, np.ndarray]:
    """The design, and the name of each object of measurement."""
    target_codes, names = coded(rows[target])
    if len(names) < 2 or np.ptp(rows["score"].to_numpy()) == 0:
        raise InsufficientData(f"Reliability needs two of {target} or more, and scores that are not all equal.")
    codes = {target: target_codes} | {name: coded(rows[name])[0] for name in facets}
    layout = Layout(codes, parents)
    if layout.object not in layout.effects:
        raise InsufficientData(
            f"The variance between {target}s cannot be estimated. {layout.confounding(layout.object)}"
        )
    # A target that is nested in another facet may reuse a name for several objects.
    return layout, names[layout.within(layout.object, frozenset([target]))]


def _latent_diagnostics(components: Components) -> dict[str, float | list[float]]:
    fit = components.latent
    if fit is None:
        return {}
    return {"log_likelihood": fit.log_likelihood, "thresholds": fit.thresholds.tolist(), "scales": fit.scales.tolist()}


def _warn_of_design(warnings: Warnings, study: Study) -> None:
    layout = study.layout
    unidentified = [layout.name(term) for term in layout.terms if term not in layout.identified]
    if unidentified:
        warnings.add(f"The design cannot identify {', '.join(unidentified)}.")

    random_facets = [name for name in layout.codes if name != REPEAT and name not in study.fixed]
    levels = {name: layout.levels(layout.of(name)) for name in random_facets}
    alone = [name for name in random_facets if levels[name] == 1]
    if alone:
        warnings.add(f"With one {' and one '.join(alone)}, the coefficients hold for that one alone.")
    few = [name for name in random_facets if 1 < levels[name] < _FEW_LEVELS]
    if few:
        warnings.add(f"Two or three levels of {' and '.join(few)} estimate a component badly.")

    if too_many_totals(study):
        warnings.add(
            f"With over {MOST_TOTALS:,} {layout.target}s times {study.open[0]}s, the flips are not resampled, "
            "and decisions 3 and 4 are not made."
        )


def _warn_of_estimator(warnings: Warnings, layout: Layout, method: str) -> None:
    if method == "henderson" and layout.filled < _SPARSE:
        warnings.add("Much of the design is empty. Henderson's method is biased if who met what depends on the scores.")
    thin = [layout.name(term) for term in layout.effects if layout.size < _FEW_SCORES * layout.levels(term)]
    if method == "laplace" and thin:
        warnings.add(f"{' and '.join(thin)} rest on few scores a level, so they and their intervals run low.")
