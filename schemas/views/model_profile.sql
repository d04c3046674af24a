-- Each model on each benchmark: its place among that benchmark's models, and whether its answers look odd.
-- Key: benchmark, metric, model
-- ranked_among: The models of its component, which are those that it can be compared with.
-- tied_with_leader: It is not clearly behind its component's leader, by paired tests corrected over each model's comparisons.
-- low: With `high`, the 95% interval of theta for more items of these same subtasks.
-- subtask_low: With `subtask_high`, that for other subtasks like these.
-- percentile: The share of those models below it.
-- adjusted_score: The doubly robust score on all items.
-- odd_pattern: Whether person fit flags it.
-- out_of_date: The row rests on earlier data or settings, since a newer fit was skipped or failed.
SELECT a.model, a.benchmark, a.metric, a.rank, count(*) OVER peers AS ranked_among,
       percent_rank() OVER (peers ORDER BY a.theta) AS percentile, a.tier, a.theta, a.low, a.high,
       a.observed_score, s.dr AS adjusted_score, s.coverage, p.flagged AS odd_pattern,
       EXISTS (FROM current_fits f WHERE f.out_of_date AND f.fit_id IN (a.fit_id, s.fit_id, p.fit_id)) AS out_of_date,
       a.component, a.rank_low, a.rank_high, coalesce(a.tied_with_leader, a.tier = 1) AS tied_with_leader, a.score_rank,
       a.subtask_se, a.subtask_low, a.subtask_high
FROM abilities a
LEFT JOIN adjusted_scores s USING (benchmark, metric, model)
LEFT JOIN person_fit p USING (benchmark, metric, model)
WINDOW peers AS (PARTITION BY a.benchmark, a.metric, a.component)
ORDER BY a.model, a.benchmark, a.metric
