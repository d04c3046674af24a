-- The review queue with each item's text, and the groups that it favours or hinders.
-- dif_groups: The groups for which it is flagged.
-- out_of_date: The audit rests on earlier data or settings, since a newer fit was skipped or failed.
SELECT a.benchmark, a.metric, a.review_rank, a.item, a.suspicion, a.reason, a.pass_rate, a.item_rest_r,
       i.subtask, i.key, a.leading_wrong_answer, d.dif_groups, i.text, a.fit_id,
       a.fit_id IN (SELECT fit_id FROM current_fits WHERE out_of_date) AS out_of_date
FROM item_audit a
LEFT JOIN items i USING (benchmark, item)
LEFT JOIN (
    SELECT benchmark, metric, item, string_agg(focal, ', ' ORDER BY focal) AS dif_groups
    FROM item_dif WHERE flagged GROUP BY ALL
) d USING (benchmark, metric, item)
ORDER BY a.benchmark, a.metric, a.review_rank
