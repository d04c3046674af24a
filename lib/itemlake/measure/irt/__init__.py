"""The item response engine: marginal EM for matrices with few respondents and many items.

The respondents are AI models, so `models` in a shape counts rows of the data. Read the modules in this order.

- `kinds` names the response models. `families` says what each must supply, and `logistic`, `categorical` and `beta`
  supply it. They see the scores only through `operators`.
- `quadrature` is the E step and `priors` holds the M step. `iteration` repeats the two until they converge.
- `em` fits one group of models, `multigroup` fits two, and `batched` refits many small samples at once.
- `fitting` is the way in for an analysis, and `selection` chooses the kind of model for it.
- `reports` and `linking` work on finished fits.
"""
