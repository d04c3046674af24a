"""For cron or a Kubernetes CronJob. Takes the arguments of `itemlake pipeline`."""

import sys

from itemlake.cli import main

if __name__ == "__main__":
    main(["pipeline", *sys.argv[1:]])
