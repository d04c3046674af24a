-- Each model's ability in every calibration, put on the current scale, with its change since. It is `itemlake diff` in SQL.
-- Key: fit_id, model
-- time: Of the fit.
-- kind: The item response model that was fitted.
-- is_current: Whether the fit is the one that the other views show.
-- theta: Its ability in that fit, on the current fit's scale.
-- se: The standard error of that.
-- change: Its current ability less that.
-- change_se: The standard error of the change if the fits were independent. It is too large where they share responses.
SELECT c.benchmark, c.metric, old.model, c.fit_id, c.time, c.kind, c.is_current, old.rank, old.rank_low, old.rank_high,
       c.slope * old.theta + c.shift AS theta, c.slope * old.se AS se,
       new.theta - (c.slope * old.theta + c.shift) AS change, sqrt((c.slope * old.se) ^ 2 + new.se ^ 2) AS change_se
FROM abilities_history old
JOIN calibration_fits c USING (fit_id)
LEFT JOIN abilities new ON (new.benchmark, new.metric, new.model, new.component) = (c.benchmark, c.metric, old.model, 1)
WHERE old.component = 1
ORDER BY c.benchmark, c.metric, old.model, c.time
