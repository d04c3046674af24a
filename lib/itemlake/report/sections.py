"""A benchmark's page: its findings, caveats, tables and charts, by topic."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from itemlake.display.catalogue import charts_of
from itemlake.display.declarations import Finding, Topic
from itemlake.display.plots import Plot
from itemlake.lake.results import FitRecord, diagnostics_of
from itemlake.report.few_models import shortage_in
from itemlake.report.leaderboards import Leaderboard, listings_of
from itemlake.report.listings import Column, Listing
from itemlake.report.subjects import Subject
from itemlake.report.topics import Found, listings_on

_TITLES: dict[Topic, str] = {
    "leaders": "Leaderboard",
    "room": "Saturation",
    "cost": "Cost",
    "items": "Flagged items",
    "groups": "Groups of models",
    "drift": "Drift",
    "judges": "Judges",
    "noise": "Noise",
    "progress": "Progress",
    "backtests": "Backtests",
    "details": "Details",
}
# A fit's warnings stand beside its findings. These are by analysis, or for `progress` by part.
_TOPICS_OF_FITS: dict[str, Topic] = {
    **dict.fromkeys(["comparison", "calibration", "missingness", "preferences", "joint", "index"], "leaders"),
    **dict.fromkeys(["audit", "rescoring"], "items"),
    **dict.fromkeys(["invariance", "lineages"], "groups"),
    **dict.fromkeys(["horizons", "factors", "training"], "progress"),
    "life": "room",
    "cost": "cost",
    "drift": "drift",
    "judges": "judges",
    "reliability": "noise",
    "backtest": "backtests",
}
_LEVELS = ("warning", "note", "fine")


@dataclass(frozen=True)
class Figure:
    title: str
    plot: Plot
    origin: str


@dataclass(frozen=True)
class Section:
    topic: Topic
    title: str
    findings: list[Finding]
    caveats: list[str]
    listings: list[Listing]
    figures: list[Figure]


def sections_of(subject: Subject, found: Found, said: Sequence[Finding], board: Leaderboard | None) -> list[Section]:
    """Those that have something to show. A warning that several fits share is given once, in the first."""
    sections = []
    given: set[str] = set()
    for topic, title in _TITLES.items():
        findings = [finding for finding in said if finding.topic == topic]
        findings[1:] = sorted(findings[1:], key=lambda finding: _LEVELS.index(finding.level))
        listings = list(listings_on(topic, found))
        if topic == "leaders" and board is not None:
            listings = [*listings_of(board, found.origins[board.source]), *listings]
        if topic == "details":
            findings += [Finding("note", text) for text in filter(None, [shortage_in(subject.last).sentence])]
            listings.append(_fits(subject))
        figures = [
            Figure(chart.title, chart.plot(found.tables), found.origins[chart.tables[0]])
            for chart in charts_of(found.tables)
            if chart.topic == topic
        ]
        if findings or listings or figures:
            caveats = [text for text in dict.fromkeys(_caveats(subject.good, topic)) if text not in given]
            given.update(caveats)
            sections.append(Section(topic, title, findings, caveats, listings, figures))
    return sections


def _caveats(fits: Sequence[FitRecord], topic: Topic) -> Iterator[str]:
    for fit in fits:
        if _TOPICS_OF_FITS.get(fit.cohort if fit.analysis == "progress" else fit.analysis, "details") == topic:
            yield from diagnostics_of(fit).get("warnings", ())


def _fits(subject: Subject) -> Listing:
    fits = sorted(shortage_in(subject.last).others, key=lambda fit: fit.status == "ok")
    columns = [
        Column("Analysis", [fit.analysis + ("" if fit.cohort == "all" else f" ({fit.cohort})") for fit in fits]),
        Column("Status", [fit.status for fit in fits]),
        Column("Fit", [fit.fit_id[:8] for fit in fits], is_minor=True),
        Column("Notes", [fit.reason for fit in fits], is_prose=True),
    ]
    return Listing("fits", "What ran, and what more data would enable", columns)
