"""What the reader of a generalizability study should doubt."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from itemlake.measure.core.connectivity import parts_by_sharing
from itemlake.measure.core.setups import FACETS, Setups
from itemlake.measure.core.tidy import coded, some_names, varies
from itemlake.measure.reliability.components import Components
from itemlake.measure.reliability.layout import REPEAT, Layout
from itemlake.measure.reliability.measurement import Measurement, Scores
from itemlake.measure.reliability.overlap import shared_facets, stated_apart
from itemlake.measure.reliability.planning import Study
from itemlake.measure.reliability.tasks import MOST_TOTALS, too_many_totals

# Below these, a warning is given: levels of a facet, objects, the share of cells that are filled, and the share of the
# objects' variance that is left without those far out.
_FEW_LEVELS = 4
_FEW_OBJECTS = 8
_SPARSE = 0.7
_MUCH_LESS_SPREAD = 0.75
_MUCH_OF_THE_ERROR = 0.5


def caveats(rows: pd.DataFrame, scores: Scores, measured: Measurement, components: Components) -> Iterator[str]:
    yield from scores.notes
    yield from measured.relatives.notes
    yield from _of_other_columns(rows, scores.layout)
    yield from _of_design(measured.study)
    yield from _of_overlap(measured.study)
    yield from _of_entangled_facets(scores.layout)
    yield from _of_unshared_luck(measured)
    yield from _of_panel(measured, scores.names)
    yield from _of_estimator(scores.layout, components)
    if not (components.converged and measured.linear.converged):
        yield "The fit did not converge."


def _of_other_columns(rows: pd.DataFrame, layout: Layout) -> Iterator[str]:
    """Unequal judges or conditions are allowed for only where they are facets."""
    columns = {name: rows[name] for name in FACETS if name in rows and name not in layout.codes and varies(rows[name])}
    if columns and layout.target == "model":
        yield from Setups.of(columns, *coded(rows["model"])).cautions()


def _of_design(study: Study) -> Iterator[str]:
    layout = study.layout
    unidentified = [layout.name(term) for term in layout.terms if term not in layout.identified]
    if unidentified:
        yield f"The design cannot identify {', '.join(unidentified)}."

    random_facets = [name for name in layout.codes if name not in {REPEAT, layout.target, *study.fixed}]
    levels = {name: layout.levels(layout.of(name)) for name in random_facets}
    alone = [name for name in random_facets if levels[name] == 1]
    if alone:
        yield f"With one {' and one '.join(alone)}, the coefficients hold for that one alone."
    few = [name for name in random_facets if 1 < levels[name] < _FEW_LEVELS]
    if few:
        yield f"Two or three levels of {' and '.join(few)} estimate a component badly."

    if too_many_totals(study):
        yield (
            f"With over {MOST_TOTALS:,} {layout.target}s times {study.open[0]}s, the flips are not resampled, "
            "and decisions 3 and 4 are not made."
        )


def _of_overlap(study: Study) -> Iterator[str]:
    target = study.layout.target
    for facet in stated_apart(study.layout):
        if facet in study.layout.object:
            yield f"A {target} is nested in its {facet}, so gaps between {facet}s count as gaps between {target}s."
        elif facet != "trial":
            yield (
                f"Each {target} has its own {facet}s. The coefficients hold only if those were drawn at random from "
                "one pool, which the scores cannot show."
            )
    if study.adjustment is not None:
        met = " and ".join(f"{name}s" for name in study.layout.name(study.adjustment.term).split(":"))
        yield (
            f"Some {target}s met harder {met} than others, so plain means would mislead. The coefficients and gaps "
            f"are for means that are adjusted for the {met} met."
        )


def _of_entangled_facets(layout: Layout) -> Iterator[str]:
    """Such as human judges who had one condition, and machines who had the others."""
    for first, second in combinations(shared_facets(layout), 2):
        one = layout.of(first)
        other = layout.of(second)
        if one & other:
            continue
        n_sets = parts_by_sharing(layout.within(one | other, one), layout.within(one | other, other)).max()
        if n_sets > 1:
            yield (
                f"The {first}s fall into {n_sets} sets that share no {second}s, so the two components are mixed. The "
                f"planned designs give every {first} the same {second}s, which these data never did."
            )


def _of_unshared_luck(measured: Measurement) -> Iterator[str]:
    layout = measured.study.layout
    errors = measured.study.observed.relative[0] * measured.linear.variances
    for facet in shared_facets(layout):
        term = layout.of(facet)
        own = errors[layout.identified.index(term)] if term in layout.identified else 0
        if own > _MUCH_OF_THE_ERROR * errors.sum():
            yield (
                f"{own / errors.sum():.0%} of the error in a {layout.target}'s mean is the luck of which {facet}s it "
                f"met. Give all the same {facet}s to remove it."
            )


def _of_panel(measured: Measurement, names: np.ndarray) -> Iterator[str]:
    target = measured.study.layout.target
    panel = measured.panel
    if len(names) < _FEW_OBJECTS:
        yield f"With {len(names)} {target}s, the coefficients would be quite different for others. Read the intervals."
    if panel.spread_without_far_out < _MUCH_LESS_SPREAD:
        errors = measured.study.observed.errors(measured.linear.variances)
        spread = panel.spread_without_far_out * (errors.signal + errors.relative).item()
        without = 1 - errors.relative.item() / spread if spread > errors.relative.item() else 0.0
        listed = some_names(names[panel.far_out])
        yield (
            f"{1 - panel.spread_without_far_out:.0%} of the spread comes from {listed}, far from the other {target}s. "
            f"The reliability of a mean is {without:.2f} among the rest, and the intervals and verdicts allow for that."
        )


def _of_estimator(layout: Layout, components: Components) -> Iterator[str]:
    if components.method == "henderson" and layout.filled < _SPARSE:
        yield "Much of the design is empty. Henderson's method is biased if who met what depends on the scores."
    thin = [layout.name(term) for term in components.understated(layout)]
    if thin:
        remedy = "has no interval" if components.lacks_correction else "only its interval allows for that"
        yield f"With few scores a level, the estimate of {' and '.join(thin)} runs low, and {remedy}."
