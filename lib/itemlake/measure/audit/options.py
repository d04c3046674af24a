"""Which options the models chose. An item is known here by its `column`, and an option by its `code`."""

import numpy as np
import pandas as pd

from itemlake.measure.core.responses import Responses


def option_table(responses: Responses, ability: np.ndarray) -> pd.DataFrame:
    """A row for each option of each item that a model chose, and none if no answers are known.

    `ability` is standardised. An option is taken for the key if most of those who chose it were marked right.
    """
    answers = np.full(responses.shape, np.nan) if responses.answers is None else responses.answers
    rows, columns = np.nonzero(~np.isnan(answers))
    choices = pd.DataFrame(
        {
            "column": columns,
            "code": answers[rows, columns].astype(np.int64),
            "score": responses.scores[rows, columns],
            "ability": ability[rows],
        }
    )
    table = choices.groupby(["column", "code"], as_index=False).agg(
        n_models=("score", "size"), score=("score", "mean"), mean_ability=("ability", "mean")
    )
    table["share"] = table["n_models"] / responses.margins.item_counts[table["column"]]
    table["is_key"] = table.pop("score") > 0.5
    table["answer"] = np.nan if responses.options is None else responses.options[table["code"]].astype(str)
    return table


def leading_wrong_options(options: pd.DataFrame, n_items: int) -> pd.DataFrame:
    """A row for each item: the wrong option that most models chose or, of several, that abler ones chose."""
    wrong = options[~options["is_key"]].sort_values(["n_models", "mean_ability"], kind="stable")
    return wrong.drop_duplicates("column", keep="last").set_index("column").reindex(range(n_items))


def answers_marked_right(options: pd.DataFrame, n_items: int) -> pd.Series:
    """For each item, its key as far as the marks show it."""
    keys = options[options["is_key"]].drop_duplicates("column")
    return keys.set_index("column")["answer"].reindex(range(n_items))
