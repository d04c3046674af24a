import json
import multiprocessing
import resource
import subprocess
import time
from contextlib import suppress

import psutil


def timed(work, repeats=1):
    """The median time, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return sorted(seconds)[len(seconds) // 2], result


def watched(command, environment=None):
    """Seconds, and the peak memory in GB of the command and all that it starts."""
    start, peak, process = (
        time.perf_counter(),
        0,
        psutil.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL),
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
        time.sleep(0.5)
    return time.perf_counter() - start, peak / 1e9, json.load(process.stdout)


def _with_peak(work, arguments):
    return *work(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def in_fresh_process(work, *arguments, timeout=None):
    """`work`'s values, then the process's peak memory in GB, imports and data included. None past the timeout."""
    # A child of this process would inherit its high-water mark; a child of a small server does not.
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        try:
            return pool.apply_async(_with_peak, (work, arguments)).get(timeout)
        except multiprocessing.TimeoutError:
            return None
