"""Turning the declared charts into image files and figures."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from itemlake.display import Tables
from itemlake.display.catalogue import charts_of
from itemlake.display.declarations import Chart
from itemlake.display.drawing import STYLE, draw
from itemlake.errors import BadInput

# In inches.
_WIDTH = 4.8
_TITLE_HEIGHT = 0.3

_DOTS_PER_INCH = 120


def image(chart: Chart, tables: Tables, format: str) -> tuple[bytes, str]:
    """The file's content, and how to read it."""
    plot = chart.plot(tables)
    file = io.BytesIO()
    # With no date in it, the same tables give the same file.
    options = {"metadata": {"Date": None}} if format == "svg" else {"pil_kwargs": {"compress_level": 1}}
    with _styled():
        figure = Figure((_WIDTH, chart.height), _DOTS_PER_INCH)
        # With one canvas and one resolution for the layout and the file, each text is measured once.
        FigureCanvasAgg(figure)
        draw(plot, figure.subplots())
        # Laid out once. Left to itself, the engine would draw everything twice.
        figure.tight_layout(pad=0.5)
        figure.set_layout_engine(None)
        figure.savefig(file, format=format, **options)
    return file.getvalue(), plot.reading


def figure_of(tables: Tables, names: Sequence[str] = (), make: Callable[..., Figure] = Figure) -> Figure:
    """The charts side by side: those named, or all that the tables allow."""
    chosen = _chosen(tables, names)
    width = _WIDTH * len(chosen)
    height = max(chart.height for chart in chosen) + _TITLE_HEIGHT
    with _styled():
        figure = make(figsize=(width, height), layout="constrained")
        panels = figure.subfigures(1, len(chosen), squeeze=False)[0]
        for chart, panel in zip(chosen, panels, strict=True):
            panel.suptitle(chart.title, fontweight="bold")
            draw(chart.plot(tables), panel.subplots())
    return figure


def _chosen(tables: Tables, names: Sequence[str]) -> list[Chart]:
    available = {chart.name: chart for chart in charts_of(tables)}
    if not available or not set(names) <= set(available):
        raise BadInput(f"The charts of this result are: {', '.join(available) or 'none'}.")
    return [available[name] for name in names or available]


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        # A script that the font lacks shows in SVG, where the browser draws the text.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not|Attempting to set identical")
        yield
