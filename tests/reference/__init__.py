"""What R's mirt gives, as written by mirt.R."""

import json
from pathlib import Path

import numpy as np

MIRT = json.loads((Path(__file__).parent / "mirt.json").read_text())


def expand(patterns):
    return np.repeat([[int(digit) for digit in pattern] for pattern in patterns], list(patterns.values()), axis=0)
