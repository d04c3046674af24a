"""The item response engine: marginal EM for matrices with few respondents and many items."""
