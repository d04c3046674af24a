"""A `Tracker` in a process of its own.

MLflow takes as long to load and make its database as a small run takes to fit, and threads cannot do both at
once. The job calls it one request at a time, and remains the only writer of the lake's tables.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from traceback import print_exc
from typing import Any

from itemlake.config import Config
from itemlake.display import Tables
from itemlake.lake.results import FitRecord
from itemlake.lake.store import Store
from itemlake.runner.tracking import registry
from itemlake.runner.tracking.tracker import Tracker, cause_of


class TrackingFailed(Exception):
    """`cause_of` finds the name of what went wrong in the other process."""

    def __init__(self, error_code: str) -> None:
        super().__init__(error_code)
        self.error_code = error_code


class TrackerProcess:
    def __init__(self, config: Config, store: Store, run_id: str) -> None:
        self.wants_plots = config.mlflow.plots
        errors = None if os.environ.get("ITEMLAKE_DEBUG") else subprocess.DEVNULL
        # -P keeps a file of the working folder, such as mlflow.py, from being imported.
        command = [sys.executable, "-P", "-c", f"import gc; gc.disable(); import {__name__} as own; own.serve()"]
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors)
        self._send((config, store, run_id))

    def parent(self, fits: Sequence[FitRecord]) -> str:
        return self._call("parent", fits)

    def log(
        self, fit: FitRecord, parent: str, tables: Tables, plots: Mapping[str, bytes], model_table: str | None
    ) -> str:
        return self._call("log", fit, parent, tables, plots, model_table)

    def list_fits(self, parent: str, fits: Sequence[FitRecord]) -> None:
        self._call("list_fits", parent, fits)

    def require_answer(self) -> None:
        self._call("require_answer")

    def map(self, function: Callable[[Any], Any], values: Sequence[Any]) -> Iterator[Any]:
        """For drawing, since it has loaded matplotlib meanwhile."""
        return (self._call(function, value) for value in values)

    def close(self) -> None:
        """Every request has been answered, so nothing is lost."""
        self._child.kill()
        self._child.communicate()

    def _send(self, message: object) -> None:
        assert self._child.stdin
        # If it has died, the missing answer says so.
        with suppress(BrokenPipeError):
            pickle.dump(message, self._child.stdin)
            self._child.stdin.flush()

    def _call(self, what: str | Callable[..., Any], *arguments: Any) -> Any:
        """`what` is a function, or the name of a method of `Tracker`."""
        assert self._child.stdout
        self._send((what, arguments))
        value, cause = pickle.load(self._child.stdout)
        if cause is not None:
            raise TrackingFailed(cause)
        return value


def serve() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    # Whatever a library prints must not be taken for an answer.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()

    config, store, run_id = requests.get()
    tracker, failure = _tried(Tracker, config, store, run_id)
    _tried(_warm_up, config.mlflow.plots)
    gc.freeze()
    gc.enable()
    while True:
        what, arguments = requests.get()
        answer = (
            (None, failure)
            if failure
            else _tried(getattr(tracker, what) if isinstance(what, str) else what, *arguments)
        )
        pickle.dump(answer, answers)
        answers.flush()


def _warm_up(wants_plots: bool) -> None:
    """While the job fits. Saving a first model has MLflow list every installed package."""
    if wants_plots:
        import_module("itemlake.display.charts")
    with TemporaryDirectory() as folder:
        registry.save_model(Path(folder), b"", None)


def _listen(requests: SimpleQueue[Any]) -> None:
    """It ends the process as soon as the job has gone, whose successor may already hold the lock."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _tried(function: Callable[..., Any], *arguments: Any) -> tuple[Any, str | None]:
    try:
        return function(*arguments), None
    except Exception as error:  # each of MLflow's stores fails in a way of its own
        print_exc()
        return None, cause_of(error)
