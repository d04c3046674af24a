import multiprocessing
import resource
import time


def timed(work, repeats=1):
    """The median time, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return sorted(seconds)[len(seconds) // 2], result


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
