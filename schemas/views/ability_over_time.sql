-- Abilities by date of release, or else of submission, with the best so far.
-- date: Of release, or else of submission.
-- best_so_far: The highest theta up to that date.
-- set_record: Whether that is its own.
-- out_of_date: The row rests on earlier data or settings, since a newer fit was skipped or failed.
SELECT * EXCLUDE (fit_id), theta = best_so_far AS set_record,
       fit_id IN (SELECT fit_id FROM current_fits WHERE out_of_date) AS out_of_date
FROM (
    SELECT a.benchmark, a.metric, a.component, coalesce(m.released, m.submitted) AS date, a.model, m.family,
           a.theta, a.low, a.high, a.expected_score, a.fit_id,
           max(a.theta) OVER (PARTITION BY a.benchmark, a.metric, a.component ORDER BY date) AS best_so_far
    FROM abilities a JOIN models m USING (model)
    WHERE coalesce(m.released, m.submitted) IS NOT NULL
)
ORDER BY benchmark, metric, date, theta
