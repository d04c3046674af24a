"""`itemlake report`: one page with a script, and the data that the script loads as a reader goes from view to view.

`assets/` holds the script. The files of a subject are its page, its items, their texts, its models' profiles, and tiles
of its responses.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from itemlake.config import ResponsesConfig
from itemlake.display import has
from itemlake.display.catalogue import CHARTS
from itemlake.display.findings import TABLES_READ, findings
from itemlake.lake.history import all_ingests
from itemlake.lake.results import Results, all_fits, joined, results_of
from itemlake.lake.store import Store
from itemlake.report.cards import Card, card_of
from itemlake.report.changes import changes_of
from itemlake.report.evidence import Evidence, LakeView
from itemlake.report.few_models import shortage_in
from itemlake.report.folder import Site
from itemlake.report.items import FLAGS, ITEM_TABLES, flags_of, item_table
from itemlake.report.leaderboards import Leaderboard, leaderboard_of
from itemlake.report.models import MODEL_TABLES, directory, profiles
from itemlake.report.printable import add_printable
from itemlake.report.sections import sections_of
from itemlake.report.subjects import Subject, subjects_of
from itemlake.report.tiles import TILE_ITEMS, TILE_MODELS, response_tiles, source_tiles
from itemlake.report.topics import TABLES_LISTED, Found

_CHARTED = [name for chart in CHARTS for name in chart.tables]
_READ = {*TABLES_READ, *TABLES_LISTED, *ITEM_TABLES, *MODEL_TABLES, *_CHARTED}
_BENCHMARKS_AT_ONCE = 16


def write_report(
    store: Store,
    output: Path,
    only: Sequence[str] = (),
    say: Callable[[str], None] = lambda stage: None,
    rules: ResponsesConfig | None = None,
) -> Path:
    """`output` is a folder or, if it ends in .html, the one file. Returns the front page."""
    store.require_existing()
    fits = all_fits(store)
    subjects = subjects_of(fits, only)
    writer = _Writer(Site(output), LakeView(store, rules or ResponsesConfig()))
    last_run = fits[-1].run_id
    changes = defaultdict(list)
    for change in changes_of(store, fits, last_run):
        changes[change.benchmark, change.metric].append(change.text)

    for start in range(0, len(subjects), _BENCHMARKS_AT_ONCE):
        coming = subjects[start : start + _BENCHMARKS_AT_ONCE]
        results = results_of(store, [fit for subject in coming for fit in subject.good], _READ)
        flagged = writer.lake.query("FROM item_flags WHERE benchmark IN ?", [subject.benchmark for subject in coming])
        for number, subject in enumerate(coming, start + 1):
            say(f"Writing: {number} of {len(subjects)}")
            was_refitted = any(fit.run_id == last_run for fit in subject.good)
            changed = changes[subject.benchmark, subject.metric] or ["Refitted, with no notable change."] * was_refitted
            is_own = (flagged["benchmark"] == subject.benchmark) & (flagged["metric"] == subject.metric)
            writer.add(subject, results, flagged[is_own], changed)
    return writer.finish(f"{fits[-1].time:%Y-%m-%d %H:%M}")


@dataclass
class _Writer:
    site: Site
    lake: LakeView
    cards: list[Card] = field(default_factory=list)
    # By stem.
    boards: dict[str, Leaderboard] = field(default_factory=dict)
    with_items: list[str] = field(default_factory=list)

    def add(self, subject: Subject, results: Results, flagged: pd.DataFrame, changes: list[str]) -> None:
        tables = joined(results, subject.good)
        said = findings(tables)
        if (
            shortage_in(subject.last).sentence
            and has(tables, "backtests")
            and tables["backtests"]["holds"].isna().all()
        ):
            # Each row would only say again that there are too few models.
            tables = {name: table for name, table in tables.items() if name != "backtests"}
        evidence = Evidence(self.lake, subject)
        found = Found(tables, evidence.scale, subject.origins(results))
        board = leaderboard_of(tables, found.units)
        if board is not None:
            self.boards[subject.stem] = board

        names = flagged["item"].to_numpy() if evidence.responses is None else evidence.responses.items
        flags = []
        if len(names):
            items = item_table(names, evidence.items, flagged, tables)
            flags = list(flags_of(items, evidence.responses))
            self._add_items(subject.stem, items, evidence, found)
        page = {
            "sections": sections_of(subject, found, said, board),
            "flags": flags,
            "printable": add_printable(self.site, subject, found),
        }
        self.site.add_data(subject.stem, page)
        votes = {"votes": evidence.votes()} if has(tables, "ratings") else {}
        self.site.add_data(f"{subject.stem}-models", profiles(tables) | votes)
        self.cards.append(card_of(subject, tables, said, board, len(names), changes))

    def _add_items(self, stem: str, items: pd.DataFrame, evidence: Evidence, found: Found) -> None:
        self.with_items.append(stem)
        texts = items.pop("text")
        has_texts = bool(texts.notna().any())
        for column, start in enumerate(range(0, len(texts) * has_texts, TILE_ITEMS)):
            self.site.add_data(f"{stem}-texts-{column}", texts[start : start + TILE_ITEMS])

        grid = None
        if (responses := evidence.responses) is not None:
            items["mean"] = responses.margins.item_sums / responses.margins.item_counts.clip(1)
            tiles = [(f"scores-{place}", layers) for place, layers in response_tiles(responses)]
            # A file that is mailed should not name the paths of this machine.
            if not self.site.is_one_file and (sources := evidence.sources()) is not None:
                tiles += [(f"sources-{place}", layers) for place, layers in source_tiles(responses, sources)]
            for name, layers in tiles:
                self.site.add_data(f"{stem}-{name}", layers)
            abilities = found.tables.get("abilities", pd.DataFrame(columns=["model", "theta"])).set_index("model")
            grid = {
                "models": responses.models,
                "abilities": abilities["theta"].reindex(responses.models),
                "means": responses.model_means,
                "scale": responses.scale,
                "tiles": [name for name, _ in tiles],
            }
        content = {"items": items.dropna(axis=1, how="all"), "has_texts": has_texts, "grid": grid, "units": found.units}
        self.site.add_data(f"{stem}-items", content)

    def finish(self, last_run: str) -> Path:
        store = self.lake.store
        models = self.lake.query("FROM models")
        self.site.add_data("models", directory(self.boards, models, store.aliases(self.lake.versions)))
        return self.site.finish(
            {
                "cards": sorted(self.cards, key=lambda card: -card.verdict.gravity),
                "with_items": self.with_items,
                "last_run": last_run,
                # A reviewer's marks are kept under this name, so that those for two lakes do not mix.
                "lake": all_ingests(store)[0].ingest_id,
                "flags": FLAGS,
                "tile": {"models": TILE_MODELS, "items": TILE_ITEMS},
            }
        )
