"""A process that ends Ray's agents once the job has gone. After a kill they would try to report it for a minute.

It is given their ids, and its input closes when the job ends in any way.
"""

import sys
from contextlib import suppress

import psutil

if __name__ == "__main__":
    # Looked up now, so that an id which the system has given to another process by then is left alone.
    processes = []
    for number in sys.argv[1:]:
        with suppress(psutil.Error):
            processes.append(psutil.Process(int(number)))
    sys.stdin.read()
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
