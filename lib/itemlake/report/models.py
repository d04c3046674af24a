"""What the report knows of each model, across the benchmarks and within one."""

from collections import defaultdict
from collections.abc import Mapping

import pandas as pd

from itemlake.display import Tables, has
from itemlake.report.leaderboards import Leaderboard
from itemlake.sources.model_names import likely_aliases

MODEL_TABLES = ("model_lineages", "subtask_scores", "skill_profiles")


def directory(boards: Mapping[str, Leaderboard], models: pd.DataFrame, aliases: Mapping[str, str]) -> dict[str, object]:
    """`boards` are by their subjects' stems. Each has its models as places in `names`."""
    names = pd.Index(sorted({name for board in boards.values() for name in board.rows["model"]}))
    known = models.set_index("model").reindex(index=names, columns=["family", "released", "submitted"])
    look_alikes = defaultdict(list)
    for first, second in likely_aliases(names):
        look_alikes[first].append(second)
        look_alikes[second].append(first)
    standings = {}
    for stem, board in boards.items():
        rows = board.rows[["score", "rank", "rank_low", "rank_high", "tied", "component"]]
        rows = rows.assign(model=names.get_indexer(board.rows["model"]))
        standings[stem] = {"digits": board.digits, "heading": board.heading, "rows": rows}
    return {
        "names": names,
        "families": known["family"],
        "dates": known["released"].where(known["released"].notna(), known["submitted"]).astype("string"),
        "look_alikes": list(look_alikes.items()),
        "aliases": [(alias, model) for alias, model in aliases.items() if model in names],
        "standings": standings,
    }


def profiles(tables: Tables) -> dict[str, pd.DataFrame]:
    """On one benchmark: each model's relatives, and the subtasks or skills on which it stands out."""
    found = {}
    if has(tables, "model_lineages"):
        found["lineages"] = tables["model_lineages"][["model", "lineage", "closest", "correlation"]]
    if has(tables, "subtask_scores"):
        found["standouts"] = tables["subtask_scores"][["model", "subtask", "stands_out"]].dropna()
    elif has(tables, "skill_profiles"):
        skills = tables["skill_profiles"].rename(columns={"skill": "subtask"})
        clear = skills[(skills["low"] > 0) | (skills["high"] < 0)].sort_values("edge", key=abs, ascending=False)
        sides = (clear["edge"] > 0).map({True: "strong", False: "weak"})
        found["standouts"] = clear[["model", "subtask"]].assign(stands_out=sides)
    return found
