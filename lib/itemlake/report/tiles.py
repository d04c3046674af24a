"""The responses, cut into tiles, so that a page loads only one model's row of them or one item's column."""

import base64
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.measure.core.responses import Responses

TILE_MODELS = 256
TILE_ITEMS = 2048
_LONGEST_ANSWER = 300


@dataclass(frozen=True)
class Layer:
    """A matrix as its distinct values and, for each cell by rows, the place of its own among them, from 1."""

    values: np.ndarray
    # Unsigned integers of so many bytes, deflated, in base 64. A missing cell has 0.
    width: int
    codes: str


def _layer(cells: np.ndarray, names: np.ndarray | None = None) -> Layer:
    """With `names`, the cells are places among those."""
    codes, values = pd.factorize(cells.ravel())
    width = np.min_scalar_type(len(values)).itemsize
    packed = zlib.compress((codes + 1).astype(f"<u{width}").tobytes(), level=4)
    return Layer(values if names is None else names[values.astype(int)], width, base64.b64encode(packed).decode())


def response_tiles(responses: Responses) -> Iterator[tuple[str, dict[str, Layer]]]:
    """By `ROW-COLUMN`, those that have any score. The scores run from 0 (worst) to 1 (best)."""
    options = None
    if responses.options is not None:
        options = pd.Series(responses.options).astype(str).str.slice(0, _LONGEST_ANSWER).to_numpy()
    for row, band in enumerate(responses.in_bands(TILE_MODELS)):
        for column, start in enumerate(range(0, len(responses.items), TILE_ITEMS)):
            own = np.s_[:, start : start + TILE_ITEMS]
            layers = {"scores": _layer(band.scores[own].round(6))}
            if band.answers is not None and options is not None:
                layers["answers"] = _layer(band.answers[own], options)
            if len(layers["scores"].values):
                yield f"{row}-{column}", layers


def source_tiles(responses: Responses, sources: pd.DataFrame) -> Iterator[tuple[str, dict[str, Layer]]]:
    """Where each response's transcript is, laid out in the same way. `sources` has model, item and source."""
    rows = pd.Index(responses.models).get_indexer(sources["model"])
    columns = pd.Index(responses.items).get_indexer(sources["item"])
    parts = sources["source"].str.rpartition(":")
    cells = pd.DataFrame({"row": rows, "column": columns, "files": parts[0].to_numpy(), "places": parts[2].to_numpy()})
    cells = cells[(rows >= 0) & (columns >= 0)].drop_duplicates(["row", "column"])
    for (row, column), own in cells.groupby([cells["row"] // TILE_MODELS, cells["column"] // TILE_ITEMS]):
        shape = np.minimum(
            np.subtract(responses.shape, [row * TILE_MODELS, column * TILE_ITEMS]), [TILE_MODELS, TILE_ITEMS]
        )
        layers = {}
        for name in ("files", "places"):
            laid_out = np.full(shape, None, dtype=object)
            laid_out[own["row"] % TILE_MODELS, own["column"] % TILE_ITEMS] = own[name]
            layers[name] = _layer(laid_out)
        yield f"{row}-{column}", layers
