"""Commands as processes of their own, for the tests that kill them or need services."""

import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import suppress

import psutil

ITEMLAKE = [sys.executable, "-m", "itemlake"]


class Killed(BaseException):
    """Nothing catches it, so what it leaves is what a kill would."""


def wait_for(condition, seconds=120, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return value


class Job:
    """A command and all that it starts, known by a mark in their environment."""

    def __init__(self, command, environment=None, **how):
        self._mark, self._known = uuid.uuid4().hex, set()
        environment = {**(environment or os.environ), "TEST_JOB": self._mark}
        how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | how
        self.process = psutil.Popen(list(map(str, command)), env=environment, text=True, **how)

    def until(self, text):
        assert any(text in line for line in self.process.stderr), f"it never said {text}"
        return self

    def finish(self):
        if hasattr(self, "out"):
            return self.process.returncode
        self.out, self.err = self.process.communicate(timeout=300)
        return self.process.returncode

    @property
    def json(self):
        assert self.finish() == 0, self.err
        return json.loads(self.out)

    def alive(self):
        with suppress(psutil.Error):
            # Ray's workers overwrite their environment with their titles.
            self._known.update(self.process.children(recursive=True))
        for process in psutil.process_iter(["environ"]):
            if (process.info["environ"] or {}).get("TEST_JOB") == self._mark:
                self._known.add(process)
        return [process for process in self._known if _is_running(process)]

    def kill(self):
        """Only the command itself."""
        self.alive()
        self.process.kill()
        self.process.wait()

    def leaves_nothing(self):
        """What it started must end unaided."""
        wait_for(lambda: not self.alive(), 45)

    def stop_all(self):
        for process in self.alive():
            with suppress(psutil.Error):
                process.kill()
        self.process.wait()


def _is_running(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
