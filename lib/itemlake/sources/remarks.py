"""What was found in a batch of files, what was passed over and what needs a look, in sentences."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import pandas as pd

from itemlake.sources.base import COMPANION
from itemlake.sources.checks.rows import KINDS
from itemlake.sources.discovery import Discovery, Skip
from itemlake.sources.facts import Facts
from itemlake.sources.tabular.wide import CARRIED
from itemlake.wording import counted

_SHOWN = 8


def listed(names: Sequence[Any], most: int = 3) -> str:
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _block(title: str, lines: list[str], table: str | None = None) -> list[str]:
    rest = [f"and {len(lines) - _SHOWN:,} more" + (f", in `{table}`" if table else "")] * (len(lines) > _SHOWN)
    return ["\n  ".join([title, *lines[:_SHOWN], *rest])] if lines else []


def what_was_found(found: Discovery, facts: Facts) -> list[str]:
    failed, models = {skip.file for skip in facts.unreadable}, defaultdict(set)
    for fact in facts.of("model"):
        models[fact["file"]].add(fact["model"])
    by_format = defaultdict(list)
    for file in (file for file in found.files if str(file) not in failed):
        holding = "" if file.table == "responses" else f" of {file.table.replace('_', ' ')}"
        by_format[file.format, holding].append(str(file))
    lines = []
    for (format, holding), files in by_format.items():
        names = sorted({model for file in files for model in models[file]})
        lines.append(f"{format}: {counted(len(files), 'file')}{holding}" + (f", with {listed(names)}" if names else ""))
    return ["\n  ".join(["Found:", *lines])]


def what_was_skipped(skipped: Sequence[Skip]) -> list[str]:
    by_reason = defaultdict(list)
    for skip in skipped:
        if not skip.unreadable and skip.reason != COMPANION:
            by_reason[skip.reason].append(skip.file)
    lines = [
        str(Skip(files[0], reason)).rstrip(".") + f" (and {len(files) - 1:,} more like it)" * (len(files) > 1)
        for reason, files in by_reason.items()
    ]
    return _block("Skipped:", lines, "ingest_files")


def what_failed(skipped: Sequence[Skip]) -> list[str]:
    return _block(
        "Could not be read, and left out whole:", [str(one) for one in skipped if one.unreadable], "ingest_files"
    )


def unused_columns(found: Discovery) -> list[str]:
    used = {name for kind in KINDS.values() for name in kind.columns} | {"conversation_a", "conversation_b"}
    used.update(*CARRIED.values())
    unused = sorted({name for file in found.files for name in file.columns} - used)
    return [f"Columns not kept: {listed(unused, 12)}"] if unused else []


def readers_notes(facts: Facts) -> list[str]:
    files = defaultdict(list)
    for note in facts.of("note"):
        files[note["text"]].append(note["file"].rpartition("/")[2])
    return _block("Notes:", [f"{listed(list(dict.fromkeys(names)), 1)}: {text}" for text, names in files.items()])


def agreements(facts: Facts) -> list[str]:
    checks = facts.of("check")
    return [f"{sum(one['agrees'] for one in checks):,} of {len(checks):,} harness aggregates match ours."] * bool(
        checks
    )


def disagreements(facts: Facts) -> list[str]:
    lines = [
        f"{one['file']}: {one['metric']} is {one['ours']:.4g} here and {one['theirs']:.4g} there"
        + (f" ({one['caveat']})" if one["caveat"] else "")
        for one in facts.of("check")
        if not one["agrees"]
    ]
    return _block("Our mean differs from the harness's:", lines, "harness_checks")


def reused_ids(conflicts: pd.DataFrame) -> list[str]:
    lines = [
        f"{row.item} of {row.benchmark} in {row.file}, against {row.earlier_file}"
        for row in conflicts.fillna({"earlier_file": "the lake"}).itertuples()
    ]
    return _block(
        "The same item id has different content, so its scores may not be comparable:", lines, "item_conflicts"
    )


def unknown_scales(metrics: list[dict[str, Any]], facts: Facts) -> list[str]:
    stated = {(fact["benchmark"], fact["metric"]) for fact in facts.of("metric")}
    lines = [
        f"{row['metric']} of {row['benchmark']}, from {row['lowest']:g} to {row['highest']:g}"
        for row in metrics
        if row["minimum"] is None and (row["benchmark"], row["metric"]) in stated
    ]
    return _block("Kept, but not analysed until --scale METRIC=MIN:MAX gives their scale:", lines, "metrics")


def repeated_runs(prefixes: dict[str, str]) -> list[str]:
    text = f"{counted(len(prefixes), 'run')} repeated a model, task and condition, and became further trials."
    return [text] * bool(prefixes)


def inferred_families(families: Sequence[str]) -> list[str]:
    tally = listed([f"{name} {count}" for name, count in Counter(families).most_common()], 6)
    return [f"Families inferred from names: {tally}. A --models FILE overrides them."] * bool(families)


def suggested_aliases(pairs: Sequence[tuple[str, str]]) -> list[str]:
    title = "These may be one model. They stay apart unless --aliases FILE (columns alias, model) joins them:"
    return _block(title, [f"{one} and {other}" for one, other in pairs])
