"""`itemlake report`: static pages, each whole in one file."""

import base64
import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

import itemlake
from itemlake.analyses.scopes import ALL_BENCHMARKS
from itemlake.display import Tables, has
from itemlake.display.backtest import track_record
from itemlake.display.charts import CHARTS, Chart, charts_of, image
from itemlake.display.findings import TABLES_READ, findings
from itemlake.errors import BadInput
from itemlake.lake.queries.sql import query
from itemlake.lake.results import ANY_STATUS, FitRecord, PartitionKey, all_fits, joined, newest, out_of_date, results_of
from itemlake.lake.snapshots import pin
from itemlake.lake.store import Store
from itemlake.measure.core.responses import pooled_name
from itemlake.report.changes import changes_of
from itemlake.report.few_models import shortage_in
from itemlake.report.listings import PAGE_ROWS, leaderboards, of_few_models, review_queue
from itemlake.report.progress import progress_listings
from itemlake.tables import tables

_SIGNATURE = '<meta name="generator" content="itemlake">'
_READ = {*TABLES_READ, *(name for chart in CHARTS for name in chart.tables), "rank_flips", "model_differences"}
_LEVELS = ("warning", "note", "fine")
_BENCHMARKS_AT_ONCE = 16


@dataclass(frozen=True)
class _Subject:
    """One metric of one benchmark."""

    benchmark: str
    metric: str
    # Each partition's newest good fit, and its newest of any status.
    good: list[FitRecord]
    last: list[FitRecord]
    # The good fits that no longer match the data or the settings.
    out_of_date: list[FitRecord]

    @property
    def title(self) -> str:
        is_plain = self.metric == "score" or self.benchmark == ALL_BENCHMARKS
        return self.benchmark if is_plain else f"{self.benchmark} · {self.metric}"

    @property
    def stem(self) -> str:
        readable = re.sub(r"[^a-z0-9]+", "-", self.title.lower()).strip("-")[:50] or "benchmark"
        return f"{readable}-{hashlib.sha256(repr((self.benchmark, self.metric)).encode()).hexdigest()[:8]}"

    def origin(self, analysis: str | None) -> str:
        return "; ".join(
            f"{fit.analysis} fit {fit.fit_id[:8]}, {fit.data_table} version {fit.data_version}"
            for fit in self.good
            if fit.analysis == analysis
        )


def write_report(
    store: Store, folder: Path, only: Sequence[str] = (), say: Callable[[str], None] = lambda stage: None
) -> Path:
    store.require_existing()
    fits = all_fits(store)
    subjects = _subjects(fits, only)
    site = _Site(folder)
    health = {(row["benchmark"], row["metric"]): row for row in query(store, "FROM benchmark_health").to_pylist()}
    changes = defaultdict(list)
    for change in changes_of(store, fits, fits[-1].run_id):
        changes[change.benchmark, change.metric].append(change)
    items = store.pinned("items", pin(store, ["items"]), columns=["benchmark", "item", "text"]).to_pandas()
    cards = []
    for at, subject in enumerate(subjects):
        say(f"Drawing: {at + 1} of {len(subjects)}")
        if at % _BENCHMARKS_AT_ONCE == 0:
            coming = subjects[at : at + _BENCHMARKS_AT_ONCE]
            results = results_of(store, [fit for other in coming for fit in other.good], _READ)
        key = subject.benchmark, subject.metric
        card = {"subject": subject, "health": health.get(key, {}), "changes": changes[key]}
        card["refitted"] = any(fit.run_id == fits[-1].run_id for fit in subject.good)
        cards.append(card | {"findings": _write_pages(site, subject, joined(results, subject.good), items, card)})
    site.write("index.html", "index.html", cards=cards, last_run=fits[-1].time)
    site.remove_stale()
    return folder / "index.html"


def _subjects(fits: list[FitRecord], only: Sequence[str]) -> list[_Subject]:
    last = _by_subject(newest(fits, *ANY_STATUS))
    if not last:
        raise BadInput("The lake has no fits to report. Make some with `itemlake run`.")
    if unknown := sorted(set(only) - {benchmark for benchmark, _ in last}):
        raise BadInput(f"No fit is of a benchmark called {unknown[0]!r}.")
    good = _by_subject(newest(fits, "ok"))
    stale = _by_subject(out_of_date(fits))
    return [
        _Subject(*name, good[name], last[name], stale[name]) for name in sorted(last) if not only or name[0] in only
    ]


def _by_subject(fits: Mapping[PartitionKey, FitRecord]) -> dict[tuple[str, str], list[FitRecord]]:
    groups = defaultdict(list)
    for key in sorted(fits):
        groups[key.benchmark, key.metric].append(fits[key])
    return groups


def _write_pages(
    site: "_Site", subject: _Subject, found: Tables, items: pd.DataFrame, card: dict[str, Any]
) -> list[Any]:
    said = findings(found)
    said = said[:1] + sorted(said[1:], key=lambda finding: _LEVELS.index(finding.level))
    shortage = shortage_in(subject.last)
    if shortage.sentence and has(found, "backtests") and found["backtests"]["holds"].isna().all():
        # Each row would only say again that there are too few models.
        found = {name: table for name, table in found.items() if name != "backtests"}
    figures = {chart.name: _figure(subject, chart, found) for chart in charts_of(found)}
    own = items[items["benchmark"] == subject.benchmark]
    listings = [*leaderboards(found), *of_few_models(found, own), *progress_listings(found)]
    if has(found, "item_audit"):
        described = own if len(own) else items.assign(item=pooled_name(items["benchmark"], items["item"]))
        listings.append(review_queue(found["item_audit"], described))
    decisions = (
        found["reliability_decisions"].sort_values("decision").to_dict("records")
        if has(found, "reliability_decisions")
        else []
    )
    shared = {**card, "figures": figures, "decisions": decisions}
    site.write(
        f"{subject.stem}.html",
        "benchmark.html",
        **shared,
        findings=said,
        listings=listings,
        page_rows=PAGE_ROWS,
        shortage=shortage,
        record=track_record(found["backtests"]) if has(found, "backtests") else [],
    )
    if decisions:
        designs = found["study_designs"].query("kind != 'grid'").to_dict("records")
        site.write(f"{subject.stem}-reliability.html", "reliability.html", **shared, designs=designs)
    return said


def _figure(subject: _Subject, chart: Chart, found: Tables) -> dict[str, str]:
    content, reading = image(chart, found, "svg")
    origin = subject.origin(tables()[chart.tables[0]].analysis)
    return {"title": chart.title, "svg": base64.b64encode(content).decode(), "reading": reading, "origin": origin}


class _Site:
    """It replaces and removes only pages that a report wrote."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._written = set[Path]()
        if (folder / "index.html").exists() and not _is_ours(folder / "index.html"):
            raise BadInput(f"{folder} has an index.html that is not a report's. Choose another folder with --output.")
        self._templates = Environment(
            loader=PackageLoader("itemlake.report"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        script = self._templates.get_template("search.js").render()
        self._templates.globals |= {
            "script": script,
            "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            "version": itemlake.__version__,
            "now": datetime.now(UTC),
            "known": pd.notna,
        }

    def write(self, name: str, template: str, **values: Any) -> None:
        path = self._folder / name
        part = self._folder / f".{name}.part"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            part.write_text(self._templates.get_template(template).render(values), encoding="utf-8")
            part.replace(path)
        except OSError as error:
            raise BadInput(f"Cannot write the report to {self._folder}: {error.strerror}.") from None
        self._written.add(path)

    def remove_stale(self) -> None:
        for path in set(self._folder.glob("*.html")) - self._written:
            if re.search(r"-[0-9a-f]{8}(-reliability)?$", path.stem) and _is_ours(path):
                path.unlink()


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return _SIGNATURE.encode() in file.read(500)
