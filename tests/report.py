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


def run_sections(sections, names=None):
    """Those named, by default on the command line, or else all."""
    if names is None:
        names = sys.argv[1:]
    for name in names:
        if name not in sections:
            sys.exit(f"There is no section called {name}. Choose from: {', '.join(sections)}.")
    for name in names or sections:
        print(f"\n## {name}")
        sections[name]()
