"""What was found in a batch of files, what was passed over and what needs a look, in sentences.

Each function gives a list of one paragraph, or an empty list where there is nothing to say, so that a report can be
put together by joining lists.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence

import pandas as pd

from itemlake.provenance import described, differing
from itemlake.sources import health
from itemlake.sources.checks.rows import KINDS
from itemlake.sources.discovery import Discovery, Skip
from itemlake.sources.fact_kinds import CheckFact, MetricFact, ModelFact, NoteFact, RunFact
from itemlake.sources.facts import Facts, Row
from itemlake.sources.reader import COMPANION
from itemlake.sources.tabular.wide import CARRIED
from itemlake.wording import counted, listed

_LINES_SHOWN = 8


def _paragraph(title: str, lines: list[str], table: str | None = None) -> list[str]:
    """A title over its first few lines. `table` is where the lake keeps them all."""
    if not lines:
        return []
    shown = lines[:_LINES_SHOWN]
    if len(lines) > _LINES_SHOWN:
        rest = f"and {len(lines) - _LINES_SHOWN:,} more"
        shown.append(f"{rest}, in `{table}`" if table else rest)
    return ["\n  ".join([title, *shown])]


def what_was_found(found: Discovery, facts: Facts) -> list[str]:
    models_by_file = defaultdict(set)
    for name, fact in facts.with_files(ModelFact):
        models_by_file[name].add(fact.model)

    failed = {skip.file for skip in facts.unreadable}
    groups = defaultdict(list)
    for file in found.files:
        if str(file) not in failed:
            groups[file.format, file.table].append(str(file))

    lines = ["Found:"]
    for (format, table), names in groups.items():
        line = f"{format}: {counted(len(names), 'file')}"
        if table != "responses":
            line += f" of {table.replace('_', ' ')}"
        models = sorted({model for name in names for model in models_by_file[name]})
        if models:
            line += f", with {listed(models)}"
        lines.append(line)
    return ["\n  ".join(lines)]


def what_was_skipped(skipped: Sequence[Skip]) -> list[str]:
    """The files that are not data, with one line for each reason."""
    files_by_reason = defaultdict(list)
    for skip in skipped:
        if not skip.unreadable and skip.reason != COMPANION:
            files_by_reason[skip.reason].append(skip.file)

    lines = []
    for reason, files in files_by_reason.items():
        line = str(Skip(files[0], reason)).rstrip(".")
        if len(files) > 1:
            line += f" (and {len(files) - 1:,} more like it)"
        lines.append(line)
    return _paragraph("Skipped:", lines, "ingest_files")


def what_failed(skipped: Sequence[Skip]) -> list[str]:
    lines = [str(skip) for skip in skipped if skip.unreadable]
    return _paragraph("Could not be read, and left out whole:", lines, "ingest_files")


def unused_columns(found: Discovery) -> list[str]:
    used = {"conversation_a", "conversation_b"}
    for kind in KINDS.values():
        used.update(kind.columns)
    for carried in CARRIED.values():
        used.update(carried)
    # A file's own `source` is not ours, which is the file's name.
    used.discard("source")
    unused = sorted({name for file in found.files for name in file.columns} - used)
    return [f"Columns not kept: {listed(unused, most=12)}"] if unused else []


def readers_notes(facts: Facts) -> list[str]:
    """Each note once, after the name of the first file that gave it."""
    files_by_note = defaultdict(list)
    for file, note in facts.with_files(NoteFact):
        files_by_note[note.text].append(file.rpartition("/")[2])

    lines = []
    for text, names in files_by_note.items():
        distinct_names = list(dict.fromkeys(names))
        lines.append(f"{listed(distinct_names, most=1)}: {text}")
    return _paragraph("Notes:", lines)


def broken(facts: Facts) -> list[str]:
    return _paragraph("These runs look broken:", health.broken_runs(facts))


def gone_wrong(facts: Facts) -> list[str]:
    counts = [f"{count:,} {status}" for status, count in health.count_gone_wrong(facts).most_common()]
    statuses = [f"Responses that went wrong: {', '.join(counts)}."] if counts else []
    return [*statuses, *_paragraph("Check that these runs worked:", health.runs_of_zeros(facts))]


def several_setups(facts: Facts, known_runs: pd.DataFrame) -> list[str]:
    """The tasks of this batch that a model has now run under more than one setup, by what differs between those."""
    new_runs = [vars(run) for _, run in facts.with_files(RunFact)]
    settings_by_task: dict[tuple[str, str, str], dict[str, str]] = defaultdict(dict)
    for run in [*known_runs.to_dict("records"), *new_runs]:
        if run["setup"]:
            settings_by_task[run["benchmark"], run["model"], run["task"]][run["setup"]] = run["settings"] or "{}"

    lines = []
    for benchmark, model, task in dict.fromkeys((run["benchmark"], run["model"], run["task"]) for run in new_runs):
        texts = settings_by_task[benchmark, model, task]
        several = [json.loads(text) for text in texts.values()] if len(texts) > 1 else []
        names = differing(several)
        if names:
            lines.append(f"{model} on {benchmark}: {' | '.join(described(one, names) for one in several[:4])}")
    title = "Kept apart as setups, of which an analysis uses one for each model:"
    return _paragraph(title, list(dict.fromkeys(lines)), "model_setups")


def agreements(facts: Facts) -> list[str]:
    agrees = [check.agrees for _, check in facts.with_files(CheckFact)]
    if not agrees:
        return []
    return [f"{sum(agrees):,} of {len(agrees):,} harness aggregates match ours."]


def disagreements(facts: Facts) -> list[str]:
    lines = []
    for file, check in facts.with_files(CheckFact):
        if check.agrees:
            continue
        line = f"{file}: {check.metric} is {check.ours:.4g} here and {check.theirs:.4g} there"
        if check.caveat:
            line += f" ({check.caveat})"
        lines.append(line)
    return _paragraph("Our mean differs from the harness's:", lines, "harness_checks")


def reused_ids(conflicts: pd.DataFrame) -> list[str]:
    """`conflicts` comes from `catalogue.item_conflicts`."""
    lines = [
        f"{row.item} of {row.benchmark} in {row.file}, against {row.earlier_file}"
        for row in conflicts.fillna({"earlier_file": "the lake"}).itertuples()
    ]
    title = "The same item id has different content, so its scores may not be comparable:"
    return _paragraph(title, lines, "item_conflicts")


def unknown_scales(metrics: list[Row], facts: Facts) -> list[str]:
    """The rows of `metrics` that have no ends, as far as this batch has scores of them."""
    in_batch = {(fact.benchmark, fact.metric) for _, fact in facts.with_files(MetricFact)}
    lines = [
        f"{row['metric']} of {row['benchmark']}, from {row['lowest']:g} to {row['highest']:g}"
        for row in metrics
        if row["minimum"] is None and (row["benchmark"], row["metric"]) in in_batch
    ]
    return _paragraph("Kept, but not analysed until --scale METRIC=MIN:MAX gives their scale:", lines, "metrics")


def repeated_runs(prefixes: dict[str, str]) -> list[str]:
    """`prefixes` comes from `Facts.numbering`."""
    if not prefixes:
        return []
    return [f"{counted(len(prefixes), 'run')} repeated a model, task and setup, and became further trials."]


def inferred_families(families: Sequence[str]) -> list[str]:
    """`families` has an entry for each model whose family was inferred."""
    if not families:
        return []
    tally = [f"{name} {count}" for name, count in Counter(families).most_common()]
    return [f"Families inferred from names: {listed(tally, most=6)}. A --models FILE overrides them."]


def suggested_aliases(pairs: Sequence[tuple[str, str]]) -> list[str]:
    title = "These may be one model. They stay apart unless --aliases FILE (columns alias, model) joins them:"
    return _paragraph(title, [f"{first} and {second}" for first, second in pairs])
