import numpy as np
import pandas as pd

from itemlake.measure.core.attributes import Levels, accounts_for, as_numbers


def test_a_column_is_numeric_only_if_every_stated_value_is_a_finite_number():
    column = pd.Series(["1.5", None, 3])
    np.testing.assert_array_equal(as_numbers(column), [1.5, np.nan, 3])
    assert accounts_for(as_numbers(column), column)
    for other in (pd.Series([1, "many"]), pd.Series([1, np.inf]), pd.Series([True, False])):
        assert not accounts_for(as_numbers(other), other)


def test_a_row_may_hold_several_levels():
    levels = Levels.of(pd.Series(["b;a", None, "c; a;", "b"], index=[7, 7, 3, 1]))
    assert levels.counts(least=2).to_dict() == {"b": 2}
    assert levels.trimmed().counts(least=1).to_dict() == {"a": 2, "b": 2, "c": 1}
    memberships = levels.trimmed().memberships(["b", "a", "unheard of"])
    np.testing.assert_array_equal(memberships, [[1, 1, 0], [0, 0, 0], [0, 1, 0], [1, 0, 0]])
