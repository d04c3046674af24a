"""Simulated designs in which who met what is anything but random."""

import numpy as np
import pandas as pd
from scipy.special import expit


def blocks_of_items(seed, ability_sd=0.0, shared=0, block_reach=2.0, models=20, blocks=4, items=100):
    """Each model meets one block of items, and the first `shared` items of every block.

    The blocks' difficulties run evenly between ± `block_reach` logits. The column `true` has the model's chance
    over all the items.
    """
    random = np.random.default_rng(seed)
    ability = random.normal(0, ability_sd, models)
    block = np.repeat(np.arange(blocks), items)
    difficulty = np.linspace(-block_reach, block_reach, blocks)[block] + random.normal(0, 0.5, blocks * items)
    chance = expit(ability[:, None] - difficulty)
    is_met = (np.arange(models)[:, None] % blocks == block) | (np.arange(blocks * items) % items < shared)
    model, item = np.nonzero(is_met)
    score = random.random(len(model)) < chance[model, item]
    return pd.DataFrame({"model": model, "item": item, "score": score * 1.0, "true": chance.mean(1)[model]})


def judges_by_model(seed, ability_sd=0.0, shared=0, models=20, items=60):
    """Four judges of unlike severity each rate a quarter of the models, and all answers to the first `shared` items."""
    random = np.random.default_rng(seed)
    quality = random.normal(0, ability_sd, (models, 1)) + random.normal(size=items)
    quality = quality + random.normal(size=(models, items))
    scores = quality[..., None] + np.linspace(-1.5, 1.5, 4) + random.normal(0, 0.7, (models, items, 4))
    model, item, judge = np.indices(scores.shape).reshape(3, -1)
    frame = pd.DataFrame({"model": model, "item": item, "judge": judge, "score": scores.ravel()})
    return frame[(model % 4 == judge) | (item < shared)]
