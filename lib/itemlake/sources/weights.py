"""A table of weights for `itemlake rescore`."""

from pathlib import Path

import pandas as pd

from itemlake.errors import BadInput
from itemlake.sources.checks.values import as_text, parse_number
from itemlake.sources.discovery import metadata_file
from itemlake.sources.files import raw_batches
from itemlake.sources.options import ReadOptions

_LABELS = ("item", "subtask", "key", "answer")
_AMOUNTS = ("weight", "cost")


def read_weights(path: Path) -> pd.DataFrame:
    """Those of `item`, `subtask`, `key` and `answer` that it has, and `weight`, which may be headed `cost`."""
    if not path.is_file():
        raise BadInput(f"--weights {path}: there is no such file.")
    options = ReadOptions()
    pieces = []
    for batch in raw_batches(metadata_file(path, "items", options), options):
        if batch.broken:
            raise BadInput(f"{path}, line {batch.broken[0].line}: {batch.broken[0].reason}.")
        present = batch.records.column_names
        amount = next((name for name in _AMOUNTS if name in present), None)
        if amount is None:
            raise BadInput(f"{path} has no weight column (it has: {', '.join(present[:12])}).")
        texts = {
            name: as_text(batch.records[name]).to_pandas().str.strip() for name in (*_LABELS, amount) if name in present
        }
        pieces.append(pd.DataFrame(texts).rename(columns={amount: "weight"}).set_axis(batch.lines.to_numpy()))
    if not pieces:
        raise BadInput(f"{path} is empty: it has no records.")
    table = pd.concat(pieces).replace("", None).dropna(how="all")
    weights = []
    for line, text in table["weight"].fillna("").items():
        try:
            weights.append(parse_number(text))
        except ValueError as error:
            raise BadInput(f"{path}, line {line}: weight {text!r} {error}.") from None
    return table.assign(weight=weights)
