-- Each benchmark's models in order, with the ranks that they could hold, and the plain and the adjusted score. Each component is a ranking of its own.
-- Key: benchmark, metric, model
-- tied_with_leader: It is not clearly behind its component's leader, by paired tests corrected over each model's comparisons.
-- low: With `high`, the 95% interval of theta for more items of these same subtasks.
-- subtask_low: With `subtask_high`, that for other subtasks like these.
-- adjusted_score: The doubly robust score on all items.
-- out_of_date: The row rests on earlier data or settings, since a newer fit was skipped or failed.
SELECT a.benchmark, a.metric, a.component, a.rank, a.rank_low, a.rank_high, a.tier, a.model, m.family,
       a.theta, a.low, a.high, a.observed_score, s.dr AS adjusted_score, s.extrapolated, a.n_items, a.fit_id,
       EXISTS (FROM current_fits f WHERE f.out_of_date AND f.fit_id IN (a.fit_id, s.fit_id)) AS out_of_date,
       coalesce(a.tied_with_leader, a.tier = 1) AS tied_with_leader, a.leader_gap, a.leader_p_value, a.leader_p_needed,
       a.score_rank, a.subtask_se, a.subtask_low, a.subtask_high
FROM abilities a
LEFT JOIN adjusted_scores s USING (benchmark, metric, model)
LEFT JOIN models m USING (model)
ORDER BY a.benchmark, a.metric, a.component, a.rank, a.model
