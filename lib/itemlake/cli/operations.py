"""`itemlake maintain`."""

import json
from dataclasses import asdict

from itemlake.cli import terminal
from itemlake.cli.options import ConfigFile, Json, Lake


def maintain(as_json: Json = False, lake: Lake = None, config: ConfigFile = None) -> None:
    """Compact the tables, and remove what killed jobs left and what no kept version needs."""
    from itemlake.config import load_config
    from itemlake.lake.maintenance import maintain as maintain_lake

    with terminal.progress() as say:
        counts = asdict(maintain_lake(load_config(config, lake), say))
    said = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())
    print(json.dumps(counts) if as_json else f"Maintained: {said}.")
