"""What Inspect finds by itemlake's entry point: two tasks that wrap any other, and the hook that ingests."""

import logging
import os
import sys
from typing import Any

import anyio
from inspect_ai import Task, task
from inspect_ai.hooks import Hooks, TaskEnd, hooks

from itemlake import harness
from itemlake.errors import BadInput

_log = logging.getLogger(__name__)
_LAKE = "ITEMLAKE_INGEST_TO"
_TRIES = 60
_SECONDS_BETWEEN_TRIES = 3
_MOST_SECONDS = 600


@task(name="adaptive")
def _adaptive(task: str, fit: str, args: dict[str, Any] | None = None, **settings: Any) -> Task:
    """`inspect eval itemlake/adaptive -T task=NAME -T fit=FILE`. `args` are the inner task's."""
    return harness.adaptive(_named(task, args), fit, **settings)


@task(name="until_decided")
def _until_decided(task: str, baseline: str, args: dict[str, Any] | None = None, **settings: Any) -> Task:
    """`inspect eval itemlake/until_decided -T task=NAME -T baseline=LOG`."""
    return harness.until_decided(_named(task, args), baseline, **settings)


def _named(name: str, arguments: dict[str, Any] | None) -> Task:
    from inspect_ai._eval.loader import load_tasks

    found = load_tasks([name], arguments or {})
    if len(found) != 1:
        raise BadInput(f"{name} should name one task, and names {len(found)}. For one in a file, write FILE@TASK.")
    return found[0]


@hooks(name="ingest", description=f"Ingests each finished log into the lake that {_LAKE} names.")
class Ingest(Hooks):
    """In a process of its own, so that nothing in it can fail the evaluation."""

    def enabled(self) -> bool:
        return bool(os.environ.get(_LAKE))

    async def on_task_end(self, data: TaskEnd) -> None:
        if data.log.status != "success":
            return
        problem = "it took too long"
        with anyio.move_on_after(_MOST_SECONDS):
            problem = await _ingest(data.log.location.removeprefix("file://"), os.environ[_LAKE])
        if problem:
            _log.warning(f"itemlake did not ingest {data.log.location}: {problem}")


async def _ingest(log: str, lake: str) -> str:
    """What went wrong, or nothing. Tasks that end together find the lake busy, and wait their turn."""
    for _ in range(_TRIES):
        command = [sys.executable, "-P", "-m", "itemlake", "ingest", f"--lake={lake}", "--", log]
        finished = await anyio.run_process(command, check=False)
        if not finished.returncode:
            return ""
        problem = finished.stderr.decode(errors="replace").rpartition("Error: ")[2].strip() or "it was killed"
        if not problem.startswith("Another "):
            break
        await anyio.sleep(_SECONDS_BETWEEN_TRIES)
    return problem
