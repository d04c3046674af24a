"""For spark-submit. Takes the arguments of `itemlake ingest`."""

import sys

from itemlake.cli import main

if __name__ == "__main__":
    main(["ingest", *sys.argv[1:]])
