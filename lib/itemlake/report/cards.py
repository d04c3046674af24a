"""What the front page says of each benchmark: a verdict, its size and the main reason."""

from collections.abc import Sequence
from dataclasses import dataclass

from itemlake.display import Tables, has
from itemlake.display.declarations import Finding, Level
from itemlake.lake.results import diagnostics_of
from itemlake.report.leaderboards import Leaderboard
from itemlake.report.subjects import Subject

# By the least gravity of the gravest finding.
_VERDICTS: Sequence[tuple[float, str, Level]] = (
    (0.15, "Serious problems", "warning"),
    (0.01, "Needs attention", "warning"),
    (1e-9, "Minor flaws", "note"),
)


@dataclass(frozen=True)
class Verdict:
    words: str
    level: Level
    reason: str
    gravity: float = 0.0


@dataclass(frozen=True)
class Card:
    benchmark: str
    metric: str
    title: str
    stem: str
    is_index: bool
    verdict: Verdict
    n_models: int | None
    n_items: int | None
    # The analyses whose results rest on earlier data or settings.
    out_of_date: list[str]
    # In the last run.
    changes: list[str]


def card_of(
    subject: Subject,
    tables: Tables,
    said: Sequence[Finding],
    board: Leaderboard | None,
    n_items: int,
    changes: list[str],
) -> Card:
    counts = [diagnostics_of(fit) for fit in subject.last]
    n_models = max(one.get("n_models") or 0 for one in counts) if board is None else len(board.rows)
    return Card(
        subject.benchmark,
        subject.metric,
        subject.title,
        subject.stem,
        subject.is_index,
        _verdict(tables, said),
        n_models=n_models or None,
        n_items=n_items or max(one.get("n_prompts") or 0 for one in counts) or None,
        out_of_date=sorted({fit.analysis for fit in subject.out_of_date}),
        changes=changes,
    )


def _verdict(tables: Tables, said: Sequence[Finding]) -> Verdict:
    if not said:
        return Verdict("No results", "note", "No analysis could run. Its details say what is missing.")
    gravest = max(said, key=lambda finding: finding.gravity)
    for least, words, level in _VERDICTS:
        if gravest.gravity >= least:
            return Verdict(words, level, gravest.text, gravest.gravity)
    if has(tables, "item_audit") or has(tables, "ratings"):
        return Verdict("No problem found", "fine", said[0].text)
    return Verdict("Items not checked", "note", said[0].text)
