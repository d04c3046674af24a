"""The few lines with which `itemlake pipeline` tells a person what the lake now says."""

from collections.abc import Iterator, Sequence

from itemlake.display import Tables, has
from itemlake.display.comparison import points_of
from itemlake.display.declarations import named
from itemlake.display.document import Block, Listing, Section
from itemlake.display.findings import TABLES_READ, findings
from itemlake.lake.results import FitRecord, joined, results_of
from itemlake.lake.store import Store
from itemlake.wording import FEW_MODELS, counted

_MOST_BENCHMARKS = 6
_MOST_FINDINGS = 4
# With few models these say all that holds. The table above them already has the scores and who leads.
_OF_FEW_MODELS = ("subtask_scores", "trial_variance", "consensus_items")


def summary_of(store: Store, fits: Sequence[FitRecord]) -> list[Section]:
    """A section for the primary metric, or the votes, of each benchmark in these fits. The newest come first."""
    secondary = {(row.benchmark, row.metric) for row in store.frame("metrics").itertuples() if not row.primary}
    good = sorted((fit for fit in fits if fit.status == "ok"), key=lambda fit: fit.time, reverse=True)
    last_run = good[0].run_id if good else None
    ordered = sorted(good, key=lambda fit: (fit.run_id != last_run, fit.benchmark))
    subjects = [name for name in dict.fromkeys((fit.benchmark, fit.metric) for fit in ordered) if name not in secondary]
    shown = [fit for fit in good if (fit.benchmark, fit.metric) in subjects[:_MOST_BENCHMARKS]]
    results = results_of(store, shown, {*TABLES_READ, "model_differences"})

    sections = []
    for subject in subjects[:_MOST_BENCHMARKS]:
        tables = joined(results, [fit for fit in shown if (fit.benchmark, fit.metric) == subject])
        is_few = has(tables, "model_scores") and len(tables["model_scores"]) <= FEW_MODELS
        blocks = list(_of_few_models(tables) if is_few else _of_any(tables))
        if blocks:
            sections.append(Section(named(subject[0]), blocks))
    if len(subjects) > _MOST_BENCHMARKS:
        sections.append(Section(f"The report has {counted(len(subjects) - _MOST_BENCHMARKS, 'more benchmark')}."))
    return sections


def _of_any(tables: Tables) -> Iterator[Block]:
    said = findings(tables)
    gravest = sorted(said[1:], key=lambda finding: finding.level != "warning")
    if said:
        yield "\n".join(finding.text for finding in [said[0], *gravest][:_MOST_FINDINGS])


def _of_few_models(tables: Tables) -> Iterator[Block]:
    scores = tables["model_scores"]
    points = points_of(scores)
    leader = scores["model"].iloc[0]
    pairs = tables["model_differences"].itertuples() if len(scores) > 1 else ()
    against_leader = {row.model_a: row for row in pairs if row.model_b == leader}
    rows = []
    for row in scores.itertuples():
        cells = [named(row.model), points.score(row.score), points.range(row.low, row.high), "", ""]
        if row.model in against_leader:
            pair = against_leader[row.model]
            cells[3:] = [points.change(-pair.difference), "yes" if pair.apart else "not clearly"]
        rows.append(cells)
    headings = ["model", "score", "95% interval", "to the first", "behind"][: 5 if len(scores) > 1 else 3]
    yield Listing(headings, [row[: len(headings)] for row in rows])

    said = [finding.text for finding in findings({name: tables[name] for name in _OF_FEW_MODELS if name in tables})]
    if scores["n_items"].nunique() > 1:
        said.insert(0, "The models did not all meet the same items. A difference is on those that both met.")
    if said:
        yield "\n".join(said)
