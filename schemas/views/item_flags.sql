-- Every flag of an item, in one row, with the reasons in words.
-- Key: benchmark, metric, item
-- suspect: The audit suspects it, and it had no verdict then.
-- backwards: Stronger models do worse on it, if only by chance.
-- unanimous: Every model passes it, or none does.
-- failed_by_all: No model passes it.
-- tilted: It is easier or harder for some group than for other models of equal ability.
-- favours: The groups for which it is easier.
-- hinders: The groups for which it is harder.
-- drifted: It drifted, or its subtask did.
-- dependent: Models pass and fail it together with other items.
-- reasons: A sentence for each flag. Empty where there is none.
-- out_of_date: Some result rests on earlier data or settings, since a newer fit was skipped or failed.
WITH described AS (
    FROM (
        SELECT benchmark, metric, item FROM item_audit
        UNION SELECT benchmark, metric, item FROM item_parameters
        UNION SELECT benchmark, metric, item FROM item_dif
        UNION SELECT benchmark, metric, item FROM consensus_items
    )
    LEFT JOIN (SELECT benchmark, item, subtask FROM items) USING (benchmark, item)
), tilts AS (
    SELECT benchmark, metric, item, string_agg(focal, ', ' ORDER BY focal) FILTER (delta > 0) AS favours,
           string_agg(focal, ', ' ORDER BY focal) FILTER (delta <= 0) AS hinders
    FROM item_dif WHERE flagged GROUP BY ALL
), drifts AS (
    SELECT benchmark, metric, item, string_agg(DISTINCT grouped_by, ' and ' ORDER BY grouped_by) AS drifts_by,
           bool_or(is_subtask) AS is_subtask
    FROM (
        SELECT benchmark, metric, item, grouped_by, false AS is_subtask
        FROM drift_items WHERE drifted AND level IS DISTINCT FROM 'subtask'
        UNION ALL
        SELECT d.benchmark, d.metric, i.item, d.grouped_by, true
        FROM drift_items d JOIN items i ON (i.benchmark, i.subtask) = (d.benchmark, d.item)
        WHERE d.drifted AND d.level IS DISTINCT FROM 'item'
    )
    GROUP BY ALL
)
SELECT benchmark, metric, item, subtask, a.review_rank, a.suspicion,
       coalesce(a.suspicion > 0.5 AND a.review_rank IS NOT NULL, false) AS suspect,
       coalesce(a.item_rest_r < 0, false) AS backwards,
       coalesce(a.pass_rate IN (0, 1), false) AS unanimous,
       coalesce(a.pass_rate = 0, c.n_models IS NOT NULL) AS failed_by_all,
       coalesce(favours, hinders) IS NOT NULL AS tilted, favours, hinders,
       drifts_by IS NOT NULL AS drifted,
       coalesce(k.size > 1, false) AS dependent, k.cluster, r.verdict,
       nullif(concat_ws(
           ' ',
           nullif(a.reason, 'Nothing stands out.'),
           if(a.reason IS NULL AND failed_by_all, 'No model passes it.', NULL),
           'It favours ' || favours || ' over other models of equal ability.',
           'It hinders ' || hinders || ' against other models of equal ability.',
           if(is_subtask, 'Its subtask', 'It') || ' drifts by ' || drifts_by || '.',
           if(dependent, 'Models pass and fail it together with ' || (k.size - 1) || ' more.', NULL)
       ), '') AS reasons,
       (benchmark, metric) IN (SELECT (benchmark, metric) FROM current_fits WHERE out_of_date) AS out_of_date
FROM described
LEFT JOIN item_audit a USING (benchmark, metric, item)
LEFT JOIN consensus_items c USING (benchmark, metric, item)
LEFT JOIN dependence_clusters k USING (benchmark, metric, item)
LEFT JOIN tilts USING (benchmark, metric, item)
LEFT JOIN drifts USING (benchmark, metric, item)
LEFT JOIN (SELECT benchmark, item, verdict FROM current_reviews) r USING (benchmark, item)
ORDER BY benchmark, metric, a.review_rank, item
