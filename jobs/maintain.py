"""For spark-submit. Takes the arguments of `itemlake maintain`."""

import sys

from itemlake.cli import main

if __name__ == "__main__":
    main(["maintain", *sys.argv[1:]])
