-- Each model on each benchmark: its place among that benchmark's models, and whether its answers look odd.
-- ranked_among: The benchmark's models.
-- percentile: The share of them below it.
-- adjusted_score: The doubly robust score on all items.
-- odd_pattern: Whether person fit flags it.
-- out_of_date: The row rests on earlier data or settings, since a newer fit was skipped or failed.
SELECT a.model, a.benchmark, a.metric, a.rank, count(*) OVER peers AS ranked_among,
       percent_rank() OVER (peers ORDER BY a.theta) AS percentile, a.tier, a.theta, a.low, a.high,
       a.observed_score, s.dr AS adjusted_score, s.coverage, p.flagged AS odd_pattern,
       EXISTS (FROM current_fits f WHERE f.out_of_date AND f.fit_id IN (a.fit_id, s.fit_id, p.fit_id)) AS out_of_date
FROM abilities a
LEFT JOIN adjusted_scores s USING (benchmark, metric, model)
LEFT JOIN person_fit p USING (benchmark, metric, model)
WINDOW peers AS (PARTITION BY a.benchmark, a.metric, a.component)
ORDER BY a.model, a.benchmark, a.metric
