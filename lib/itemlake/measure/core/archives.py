"""One small file for a calibration or a short form: a compressed NumPy `.npz` archive with no pickle.

Its entry `facts` is JSON in UTF-8, which holds the version, the kind and all the texts. The other entries are arrays.
Whatever was written once must load for ever. To store something else, raise `VERSION` and keep reading the old ones.
"""

import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure.core.results import Diagnostics

VERSION = 1
_MOST_BYTES = 4 * 2**30


@dataclass
class Archive:
    kind: str
    facts: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    def put(self, name: str, values: Any) -> None:
        """An array of numbers or of texts, or None."""
        if values is None:
            return
        values = np.asarray(values)
        if values.dtype.kind in "biuf":
            self.arrays[name] = values
        else:
            self.facts[name] = [None if pd.isna(value) else _plain(value) for value in values]

    def get(self, name: str) -> Any:
        return np.array(self.facts[name], dtype=object) if name in self.facts else self.arrays.get(name)

    def put_table(self, name: str, table: pd.DataFrame) -> None:
        self.facts[name] = {column: str(dtype) for column, dtype in table.dtypes.items()}
        for column in table:
            self.put(f"{name}.{column}", table[column])

    def table(self, name: str) -> pd.DataFrame:
        types = self.facts[name]
        return pd.DataFrame({column: self.get(f"{name}.{column}") for column in types}).astype(types)

    def put_diagnostics(self, diagnostics: Diagnostics) -> None:
        self.facts["diagnostics"] = dict(diagnostics)

    def diagnostics(self) -> Diagnostics:
        return Diagnostics(**self.facts["diagnostics"])

    def write(self, path: str | os.PathLike[str]) -> None:
        """Whole or not at all."""
        facts = {"itemlake": self.kind, "version": VERSION, **self.facts}
        entries: Any = {"facts": np.frombuffer(json.dumps(facts).encode(), np.uint8), **self.arrays}
        target = Path(path).expanduser()
        draft = target.with_name(f".{target.name}.part")
        try:
            with draft.open("wb") as file:
                np.savez_compressed(file, **entries)
            draft.replace(target)
        except OSError as error:
            if draft.is_file():
                draft.unlink()
            raise BadInput(f"Cannot write {path}: {error.strerror}.") from None


def _plain(value: Any) -> Any:
    return (
        value.item() if isinstance(value, np.generic) else value if isinstance(value, str | int | float) else str(value)
    )


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[Archive]:
    """Whatever goes wrong in making sense of it is put down to the file."""
    if not Path(path).expanduser().is_file():
        raise BadInput(f"{path} does not exist, or is not a file.")
    try:
        yield _read(Path(path).expanduser())
    except BadInput:
        raise
    except Exception as error:  # NumPy and zipfile have a dozen kinds of error for bytes that are not theirs
        raise BadInput(f"{path} is not a saved calibration or short form, or it is damaged.") from error


def _read(path: Path) -> Archive:
    with zipfile.ZipFile(path) as zipped:
        if sum(member.file_size for member in zipped.infolist()) > _MOST_BYTES:
            raise BadInput(f"{path} unpacks to over {_MOST_BYTES // 2**30} GiB, which is more than a saved file may.")
    with np.load(path, allow_pickle=False) as entries:
        arrays = dict(entries)
    facts = json.loads(arrays.pop("facts").tobytes())
    if facts["version"] > VERSION:
        raise BadInput(
            f"{path} was saved in version {facts['version']} of the format, and this itemlake reads up to version "
            f"{VERSION}. Upgrade itemlake to use it."
        )
    return Archive(facts["itemlake"], facts, arrays)
