"""Where a report goes: a folder of pages and data, or one file that holds everything."""

import base64
import hashlib
import re
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

import itemlake
from itemlake.errors import BadInput
from itemlake.report.encoding import as_json

_SIGNATURE = '<meta name="generator" content="itemlake">'
_DATA = "itemlake-data"
_LIBRARIES = ("vendor/d3.min.js", "vendor/plot.min.js")
_SHARED = ("elements", "address", "store", "statistics", "table", "chart", "parts", "marks")
_VIEWS = ("front", "benchmark", "items", "item", "model", "pair", "review", "search")


class Site:
    """It replaces and removes only files that a report wrote."""

    def __init__(self, output: Path) -> None:
        self.is_one_file = output.suffix.lower() == ".html" and not output.is_dir()
        self.page = output if self.is_one_file else output / "index.html"
        if self.page.exists() and not _is_ours(self.page):
            raise BadInput(f"{self.page} is not a report's page. Choose another place with --output.")
        self._folder = self.page.parent
        self._written = set[Path]()
        self._embedded: dict[str, Markup] = {}
        self._templates = Environment(
            loader=PackageLoader("itemlake.report"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        style = Markup(_asset("style.css"))
        self._templates.globals |= {
            "style": style,
            "version": itemlake.__version__,
            "now": datetime.now(UTC),
            "known": pd.notna,
        }

    def add_data(self, name: str, value: object) -> None:
        """A page that is opened from disk may not fetch a file, but it may load a script."""
        if self.is_one_file:
            self._embedded[name] = as_json(value)
        else:
            self._write(self._folder / _DATA / f"{name}.js", f'itemlakeData("{name}",{as_json(value)})')

    def add_page(self, name: str, template: str, **values: Any) -> None:
        self._write(self._folder / name, self._templates.get_template(template).render(values))

    def finish(self, front: object) -> Path:
        """The front page is written last, so that all that it names is there."""
        own = [*(f"{name}.js" for name in _SHARED), *(f"views/{name}.js" for name in _VIEWS), "main.js"]
        script = "\n".join([*map(_asset, _LIBRARIES), '(() => {"use strict";', *map(_asset, own), "})();"])
        self.add_page(
            self.page.name,
            "index.html",
            embedded={"front": as_json(front), **self._embedded},
            script=Markup(script),
            script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
        )
        if not self.is_one_file:
            self._remove_stale()
        return self.page

    def _write(self, path: Path, text: str) -> None:
        part = path.with_name(f".{path.name}.part")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            part.write_text(text, encoding="utf-8", newline="\n")
            part.replace(path)
        except OSError as error:
            raise BadInput(f"Cannot write the report to {self._folder}: {error.strerror}.") from None
        self._written.add(path)

    def _remove_stale(self) -> None:
        for path in set(self._folder.glob(f"{_DATA}/*.js")) - self._written:
            path.unlink()
        for path in set(self._folder.glob("*.html")) - self._written:
            if re.search(r"-[0-9a-f]{8}(-reliability)?$", path.stem) and _is_ours(path):
                path.unlink()


def _asset(name: str) -> str:
    return files("itemlake.report").joinpath("assets", name).read_text(encoding="utf-8")


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return _SIGNATURE.encode() in file.read(500)
