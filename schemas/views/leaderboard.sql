-- Each benchmark's models in order, with the plain and the adjusted score.
-- adjusted_score: The doubly robust score on all items.
-- out_of_date: The row rests on earlier data or settings, since a newer fit was skipped or failed.
SELECT a.benchmark, a.metric, a.component, a.rank, a.rank_low, a.rank_high, a.tier, a.model, m.family,
       a.theta, a.low, a.high, a.observed_score, s.dr AS adjusted_score, s.extrapolated, a.n_items, a.fit_id,
       EXISTS (FROM current_fits f WHERE f.out_of_date AND f.fit_id IN (a.fit_id, s.fit_id)) AS out_of_date
FROM abilities a
LEFT JOIN adjusted_scores s USING (benchmark, metric, model)
LEFT JOIN models m USING (model)
ORDER BY a.benchmark, a.metric, a.component, a.rank, a.model
