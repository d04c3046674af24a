"""How many independent models there are."""

from collections.abc import Iterator

import pandas as pd

from itemlake.display.declarations import Finding, Sentences, named


def _say_effective_models(models: pd.DataFrame) -> Iterator[Finding]:
    sizes = models["lineage"].value_counts().sort_index()
    n_unknown = (models["source"] == "unknown").sum()
    if sizes.max() > 1:
        effective = sizes.sum() ** 2 / (sizes**2).sum()
        origin = "were given" if (models["source"] == "given").all() else "were inferred from the answers"
        if set(models["source"]) >= {"given", "inferred"}:
            origin += " where none was given"
        yield Finding(
            "note",
            f"The {len(models):,} models count as about {effective:,.0f} independent ones, since some are relatives. "
            f"The largest lineage, that of {named(sizes.idxmax())}, has {sizes.max():,}. Lineages {origin}.",
        )
    elif not n_unknown:
        yield Finding("fine", f"No two of the {len(models):,} models are shown to be relatives.")
    if n_unknown:
        yield Finding("note", f"The answers are too few to show the relatives of {n_unknown:,} of the models.")


SENTENCES = (Sentences("model_lineages", _say_effective_models, place=135, topic="groups"),)
CHARTS = ()
