"""What R gives, as written by the scripts in this folder."""

import json
from pathlib import Path

import numpy as np


def output_of(script):
    return json.loads((Path(__file__).parent / f"{script}.json").read_text())


MIRT = output_of("mirt")


def expand(patterns):
    return np.repeat([[int(digit) for digit in pattern] for pattern in patterns], list(patterns.values()), axis=0)
