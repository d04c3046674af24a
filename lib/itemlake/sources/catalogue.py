"""The metrics and items that a batch adds to what is known."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import pandas as pd

from itemlake.errors import BadInput, Unreadable
from itemlake.sources.base import MetricScale, ReadOptions
from itemlake.sources.discovery import Discovery
from itemlake.sources.logs.common import digest
from itemlake.sources.metadata import read_metadata
from itemlake.sources.tabular.wide import CARRIED

_INFINITY = float("inf")


def scale_in(row: Any) -> MetricScale:
    """Of a row of `metrics`, where unknown ends are empty."""
    low, high = (-_INFINITY, _INFINITY) if pd.isna(row["minimum"]) else (row["minimum"], row["maximum"])
    return MetricScale(low, high, bool(row["higher_is_better"]), bool(row["inferred"]))


def settled_metrics(known: list[dict[str, Any]], stated: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The whole `metrics` table after a batch whose files stated these."""
    rows = {(row["benchmark"], row["metric"]): row for row in known}
    by_metric = defaultdict(list)
    for fact in sorted(stated, key=lambda fact: fact["order"]):
        by_metric[fact["benchmark"], fact["metric"]].append(fact)
    for key, facts in by_metric.items():
        rows[key] = _settled(rows.get(key), facts)
    led = {row["benchmark"] for row in rows.values() if row["primary"]}
    for row in sorted(rows.values(), key=lambda row: row["minimum"] is None):
        row["primary"] = row["primary"] or row["benchmark"] not in led
        led.add(row["benchmark"])
    return list(rows.values())


def _settled(known: dict[str, Any] | None, facts: list[dict[str, Any]]) -> dict[str, Any]:
    every = [known, *facts] if known else facts
    lowest, highest = min(one["lowest"] for one in every), max(one["highest"] for one in every)
    declared = list(dict.fromkeys(scale_in(one) for one in every if not one["inferred"]))
    name = f"{facts[0]['metric']!r} of {facts[0]['benchmark']!r}"
    if len(declared) > 1:
        holder = "The lake holds" if known and not known["inferred"] else "One file has"
        raise BadInput(
            f"{holder} {name} on the scale {declared[0]}, not {declared[1]}. "
            "Convert the scores, or ingest them under another benchmark or metric."
        )
    scale = declared[0] if declared else MetricScale(higher_is_better=every[0]["higher_is_better"], inferred=True)
    fits = scale.minimum <= lowest and highest <= scale.maximum + 1e-9
    if declared and not fits:
        raise BadInput(f"{name} has scores from {lowest:g} to {highest:g}, outside the scale {scale}.")
    return {
        "benchmark": facts[0]["benchmark"],
        "metric": facts[0]["metric"],
        "minimum": float(scale.minimum) if fits else None,
        "maximum": float(scale.maximum) if fits else None,
        "higher_is_better": scale.higher_is_better,
        "inferred": scale.inferred,
        "lowest": lowest,
        "highest": highest,
        "primary": bool(known and known["primary"]),
    }


def carried_metadata(found: Discovery, table: str, options: ReadOptions) -> list[pd.DataFrame]:
    """What tables of responses repeat on their rows, each frame with its file."""
    frames = []
    for file in found.of("responses"):
        if set(file.columns) & set(CARRIED[table]):
            try:
                frame = read_metadata(file, table, options, only=CARRIED[table])
            except Unreadable:  # reported when its responses are read
                continue
            if table == "items":
                frame = frame.assign(file=str(file), benchmark=frame.get("benchmark", "default"))
            if "text" in frame:
                content = frame.reindex(columns=["text", "key"]).astype(object)
                frame["content_hash"] = [digest(row) for row in content.where(content.notna(), None).values.tolist()]
            frames.append(frame)
    return frames


def item_conflicts(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Ids whose content changes from one of these rows to a later one."""
    columns, key = ["benchmark", "item", "file", "text", "content_hash"], ["benchmark", "item"]
    stated = pd.concat([frame.reindex(columns=columns).astype(object) for frame in frames], ignore_index=True)
    versions = stated.dropna(subset="content_hash").drop_duplicates([*key, "content_hash"])
    earlier = versions.groupby(key)[["file", "text"]].shift().add_prefix("earlier_")
    return versions.join(earlier)[versions.duplicated(key)].drop(columns="content_hash")
