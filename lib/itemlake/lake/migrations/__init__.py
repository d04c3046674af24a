"""A lake's format, and the migrations that lead from the first to today's.

A new table or column needs no migration: older data read as null in it. A migration is for stored values that must
change, such as a new column that can be worked out from the old ones. It raises the format, so that an older itemlake
refuses the lake rather than misread it.

Only writers migrate. Readers take a lake of an older format as it is, as they must for time travel in any case.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pyarrow as pa

from itemlake.errors import BadInput
from itemlake.lake.folder import LakeFolder

FIRST_FORMAT = 1
FORMAT_FILE = "_itemlake.json"


@dataclass(frozen=True)
class Migration:
    # What it does, for the person who is waiting for it.
    about: str
    # By table: from some of its rows, with all of today's columns, to the same rows in the new format.
    changes: Mapping[str, Callable[[pa.Table], pa.Table]]


# The first leads to format 2, the next to 3, and so on. One that has been released is never changed.
MIGRATIONS: list[Migration] = []


def newest_format() -> int:
    return FIRST_FORMAT + len(MIGRATIONS)


@dataclass(frozen=True)
class StatedFormat:
    # The newest format of any table. An itemlake that does not know it keeps out.
    format: int
    # The oldest. It is lower only while a migration is unfinished.
    migrating_from: int


def stated_format(lake: LakeFolder) -> StatedFormat | None:
    """None for a lake that has not been written to."""
    content = lake.read_file(FORMAT_FILE)
    if content is None:
        return None
    try:
        stated = json.loads(content)
        return StatedFormat(int(stated["format"]), int(stated.get("migrating_from", stated["format"])))
    except (ValueError, KeyError, TypeError):
        raise BadInput(f"{lake.uri(FORMAT_FILE)} is damaged. Restore it from a backup of the lake.") from None


def state_format(lake: LakeFolder, format: int, migrating_from: int | None = None) -> None:
    stated = {"format": format}
    if migrating_from is not None:
        stated["migrating_from"] = migrating_from
    lake.write_file(FORMAT_FILE, json.dumps(stated).encode())


def require_known_format(lake: LakeFolder) -> None:
    stated = stated_format(lake)
    if stated is not None and stated.format > newest_format():
        raise BadInput(
            f"The lake at {lake.location} has format {stated.format}, and this itemlake reads up to {newest_format()}. "
            "Upgrade itemlake."
        )
