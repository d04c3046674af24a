"""For ray job submit. Takes the arguments of `itemlake run`."""

import sys

from itemlake.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
