-- The items that have no verdict, with their text and the groups that they favour or hinder. `review` takes it back.
-- Key: benchmark, metric, item
-- reason: Every flag of the item, in words.
-- dif_groups: The groups for which it is flagged.
-- out_of_date: The audit rests on earlier data or settings, since a newer fit was skipped or failed.
-- verdict: Empty, for a reviewer to put keep, drop or rekey.
-- new_key: Empty, for the right answer of a rekey.
-- note: Empty, for the reasons.
SELECT a.benchmark, a.metric, a.review_rank, a.item, a.suspicion, coalesce(f.reasons, a.reason) AS reason,
       a.pass_rate, a.item_rest_r,
       i.subtask, i.key, a.leading_wrong_answer, d.dif_groups, i.text, a.fit_id,
       a.fit_id IN (SELECT fit_id FROM current_fits WHERE out_of_date) AS out_of_date,
       a.fault_chance, NULL::VARCHAR AS verdict, NULL::VARCHAR AS new_key, NULL::VARCHAR AS note
FROM item_audit a
ANTI JOIN current_reviews USING (benchmark, item)
LEFT JOIN item_flags f USING (benchmark, metric, item)
LEFT JOIN items i USING (benchmark, item)
LEFT JOIN (
    SELECT benchmark, metric, item, string_agg(focal, ', ' ORDER BY focal) AS dif_groups
    FROM item_dif WHERE flagged GROUP BY ALL
) d USING (benchmark, metric, item)
ORDER BY a.benchmark, a.metric, a.review_rank
