"""Short forms: which few items to run, and what a model's results on them say of the whole benchmark."""
