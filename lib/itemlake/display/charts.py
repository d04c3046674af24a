"""The list of charts, and turning them into figures and images."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itemlake.display import Tables, drawings, has
from itemlake.display.marks import STYLE
from itemlake.errors import BadInput

_WIDTH = 4.8


class Chart(NamedTuple):
    name: str
    title: str
    draw: Callable[[Axes, Tables], str]
    tables: tuple[str, ...]
    height: float = 3.6


CHARTS = (
    Chart("leaderboard", "Leaderboard", drawings.leaderboard, ("abilities",), 4.4),
    Chart("ratings", "Ratings from votes", drawings.ratings, ("ratings",), 4.4),
    Chart("joint", "Joint leaderboard", drawings.joint, ("joint_abilities",), 4.4),
    Chart("item_map", "Item map", drawings.item_map, ("item_parameters", "test_information", "abilities"), 4.4),
    Chart("item_quality", "Item quality", drawings.item_quality, ("item_audit",)),
    Chart("gaps", "Gaps in difficulty", drawings.gaps, ("coverage_gaps", "difficulty_coverage"), 2.6),
    Chart("dif", "Items that favour a group", drawings.dif, ("item_dif",)),
    Chart("drift", "Drift by cohort", drawings.drift, ("drift_parameters", "drift_items")),
    Chart("adjusted", "Plain against adjusted scores", drawings.adjusted, ("adjusted_scores",)),
    Chart("factors", "How many abilities", drawings.factors, ("factor_counts",)),
    Chart("components", "Variance components", drawings.components, ("variance_components",)),
    Chart("decision_study", "Decision study", drawings.decision_study, ("study_designs",)),
    Chart("judges", "Judges", drawings.judges, ("judge_quality",)),
    Chart("short_forms", "Short forms", drawings.short_forms, ("subset_strategies",), 3.0),
    Chart("odd_models", "Odd patterns", drawings.odd_models, ("person_fit",), 3.0),
    Chart("predictors", "Predicting what was not run", drawings.predictors, ("predictor_scores",)),
    Chart("explained", "What makes items hard", drawings.explained, ("difficulty_shares",), 2.4),
    Chart("skills", "A skill profile", drawings.skills, ("skill_profiles",), 4.4),
    Chart("differences", "Differences", drawings.differences, ("comparison",), 3.0),
)


def charts_of(tables: Tables) -> list[Chart]:
    return [chart for chart in CHARTS if all(has(tables, name) for name in chart.tables)]


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        # A script that the font lacks shows in SVG, where the browser draws the text. An empty chart has no legend.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not|No artists|Attempting to set identical")
        yield


def image(chart: Chart, tables: Tables, format: str) -> tuple[bytes, str]:
    """The file's content, and how to read it."""
    with _styled():
        figure = Figure((_WIDTH, chart.height))
        reading = chart.draw(figure.subplots(), tables)
        # Laid out once. Left to itself, the engine would draw everything twice.
        figure.tight_layout(pad=0.5)
        figure.set_layout_engine(None)
        figure.savefig(
            file := io.BytesIO(), format=format, dpi=120, metadata={"Date": None} if format == "svg" else None
        )
    return file.getvalue(), reading


def figure_of(tables: Tables, names: Sequence[str] = (), make: Callable[..., Any] = Figure) -> Figure:
    """The charts side by side: those named, or all that the tables allow."""
    available = {chart.name: chart for chart in charts_of(tables)}
    if not available or not set(names) <= set(available):
        raise BadInput(f"The charts of this result are: {', '.join(available) or 'none'}.")
    chosen = [available[name] for name in names or available]
    with _styled():
        figure = make(figsize=(_WIDTH * len(chosen), max(chart.height for chart in chosen) + 0.3), layout="constrained")
        for chart, panel in zip(chosen, figure.subfigures(1, len(chosen), squeeze=False)[0], strict=True):
            panel.suptitle(chart.title, fontweight="bold")
            chart.draw(panel.subplots(), tables)
    return figure
