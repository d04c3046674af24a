"""The data card of an export: what it is, where it came from, how reliable it is, and what is wrong with it."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePath

import pandas as pd

import itemlake
from itemlake.display import Tables, has
from itemlake.display.document import Block, Listing, Section, as_markdown
from itemlake.display.findings import findings
from itemlake.export.contents import Contents
from itemlake.lake.store import Store
from itemlake.measure.core.editions import ORIGINAL
from itemlake.wording import counted, listed

# By this line a later export knows a folder that it may replace.
SIGNATURE = "<!-- Written by itemlake export. -->"
_MOST_ROWS = 25
_SUSPECT = 0.5


def data_card(store: Store, contents: Contents, files: Sequence[str], results: Tables, limits: Sequence[str]) -> str:
    """`results` are the tables of the edition's calibration and audit, and `limits` what those warned of."""
    sections = [
        Section(f"{contents.benchmark}, edition {contents.edition.name}", list(_about(contents, files))),
        Section("Sources", list(_sources(store, contents))),
        Section("Versions", [_versions(contents)]),
        Section("Reliability", list(_reliability(results))),
        Section("Known faults", list(_faults(contents, results))),
        Section("Limits", list(_limits(store, contents, limits))),
    ]
    return f"{SIGNATURE}\n\n{as_markdown(sections)}\n"


def _about(contents: Contents, files: Sequence[str]) -> Iterator[Block]:
    rows = contents.responses
    size = f"{counted(rows['model'].nunique(), 'model')} on {counted(rows['item'].nunique(), 'item')}"
    yield f"It holds {counted(len(rows), 'response')} of {size}, in these files: {', '.join(files)}."
    scales = []
    flags = []
    for row in contents.metrics.itertuples():
        is_known = pd.notna(row.minimum)
        ends = f"{row.minimum:g} to {row.maximum:g}" if is_known else "unknown"
        scales.append([row.metric, ends, "higher" if row.higher_is_better else "lower", "yes" if row.primary else ""])
        if is_known and (row.minimum, row.maximum) != (0, 1):
            flags.append(f"--scale {shlex.quote(f'{row.metric}={row.minimum:g}:{row.maximum:g}')}")
    yield Listing(["metric", "scale", "better is", "primary"], scales, n_names=4)
    yield f"To read it, run in this folder: {' '.join(['itemlake ingest .', *flags])}"


def _sources(store: Store, contents: Contents) -> Iterator[Block]:
    files = store.frame("ingest_files")
    files = files[files["ingest_id"].isin(contents.ingest_ids) & (files["status"] == "read")]
    files = files.assign(day=files["ingest_id"].map(store.frame("ingests").set_index("ingest_id")["time"].dt.date))
    rows = []
    for (day, format), own in files[files["destination"] == "responses"].groupby(["day", "format"]):
        rows.append([str(day), format, f"{len(own):,}", listed(sorted({PurePath(file).name for file in own["file"]}))])
    yield Listing(["ingested on", "format", "files", "names"], rows[-_MOST_ROWS:], n_names=4)
    yield "Those ingests may have held other benchmarks too. The lake knows no licence or authors, so add them here."


def _versions(contents: Contents) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in sorted(contents.versions.items()))
    return (
        f"Written by itemlake {itemlake.__version__} from the lake as of {contents.time:%Y-%m-%d}. "
        f"The Delta versions of its tables were: {versions}."
    )


def _reliability(results: Tables) -> Iterator[Block]:
    if has(results, "benchmark_audit") and pd.notna(alpha := results["benchmark_audit"].iloc[0]["alpha"]):
        row = results["benchmark_audit"].iloc[0]
        yield (
            f"Coefficient alpha, the share of the variance between these models' scores that is not noise, is "
            f"{alpha:.3f} (95% interval {row['alpha_low']:.3f} to {row['alpha_high']:.3f}) on the primary metric."
        )
    else:
        yield "These models are too few to measure it."
    if has(results, "abilities"):
        yield " ".join(finding.text for finding in findings({"abilities": results["abilities"]}))


def _faults(contents: Contents, results: Tables) -> Iterator[Block]:
    verdicts = contents.reviews["verdict"].value_counts()
    if verdicts.empty:
        yield "No item has been reviewed."
    else:
        kept, dropped, rekeyed = (verdicts.get(name, 0) for name in ("keep", "drop", "rekey"))
        applied = (
            "This edition applies none of that." if contents.edition.name == ORIGINAL else "This edition applies them."
        )
        reviewers = sorted(contents.reviews["reviewer"].dropna().unique())
        credit = f" The reviewers: {listed(reviewers, _MOST_ROWS)}." if reviewers else ""
        tally = f"{kept:,} keep, {dropped:,} drop and {rekeyed:,} rekey"
        yield f"The verdicts in reviews.parquet are {tally}. {applied}{credit}"
    yield from contents.notes
    audited = {name: results[name] for name in ("item_audit", "benchmark_audit", "faults_left") if name in results}
    yield from (finding.text for finding in findings(audited))
    if has(results, "item_audit"):
        queue = results["item_audit"].dropna(subset="review_rank")
        suspects = queue[queue["suspicion"] > _SUSPECT].head(_MOST_ROWS)
        if len(suspects):
            yield "The most suspect of the items that nobody has reviewed:"
            rows = [[row.item, f"{row.suspicion:.2f}", f"{row.pass_rate:.0%}"] for row in suspects.itertuples()]
            yield Listing(["item", "suspicion", "pass rate"], rows)


def _limits(store: Store, contents: Contents, warnings: Sequence[str]) -> Iterator[Block]:
    yield "Every figure here is relative to these models. A stronger or a different field may find other faults."
    if not contents.has_text:
        yield "The items' text is not included. Their ids and keys are, and so are the models' answers, where known."
    n_unscored = store.pinned("unscored", contents.versions, {"benchmark": [contents.benchmark]}).num_rows
    if n_unscored:
        yield f"Not included: {counted(n_unscored, 'response')} that went wrong and got no score."
    yield from dict.fromkeys(warning for warning in warnings if warning not in contents.notes)
