-- Abilities by date of release, or else of submission, with the best so far.
-- Key: benchmark, metric, model
-- date: Of release, or else of submission.
-- best_so_far: The highest theta in its component up to that date.
-- set_record: Whether that is its own. A record need not be clearly above the last.
-- low: With `high`, the 95% interval of theta for more items of these same subtasks.
-- subtask_low: With `subtask_high`, that for other subtasks like these.
-- out_of_date: The row rests on earlier data or settings, since a newer fit was skipped or failed.
SELECT benchmark, metric, component, date, model, family, theta, low, high, expected_score, best_so_far,
       theta = best_so_far AS set_record, fit_id IN (SELECT fit_id FROM current_fits WHERE out_of_date) AS out_of_date,
       rank_low, rank_high, subtask_se, subtask_low, subtask_high
FROM (
    SELECT a.benchmark, a.metric, a.component, coalesce(m.released, m.submitted) AS date, a.model, m.family,
           a.theta, a.low, a.high, a.expected_score, a.fit_id, a.rank_low, a.rank_high,
           a.subtask_se, a.subtask_low, a.subtask_high,
           max(a.theta) OVER (PARTITION BY a.benchmark, a.metric, a.component ORDER BY date) AS best_so_far
    FROM abilities a JOIN models m USING (model)
    WHERE coalesce(m.released, m.submitted) IS NOT NULL
)
ORDER BY benchmark, metric, component, date, theta
