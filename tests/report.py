"""Output and options shared by the validation and the benchmarks."""

import sys
from pathlib import Path

REAL_DATA = Path(__file__).parents[2] / "shared/data"


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print("|" + "---|" * len(names))


def run_sections(sections):
    """Those named on the command line, or all."""
    for name in sys.argv[1:] or sections:
        print(f"\n## {name}")
        sections[name]()
