-- One row for each benchmark and metric. A figure is empty where its analysis has not run.
-- Key: benchmark, metric
-- fitted: When it was last fitted.
-- n_models: Models ranked.
-- n_items: Items calibrated.
-- leader: The first model of the largest component.
-- tied_at_top: The leader and the models that are not clearly behind it.
-- tiers: The tiers of that component.
-- dif_items: Items flagged for any group.
-- drifted: Subtasks or items that drifted.
-- plain_average: Whether it is `safe`.
-- out_of_date: Some result rests on earlier data or settings, since a newer fit was skipped or failed.
-- components: Groups of models that cannot be compared with each other.
-- effective_models: The independent models that they amount to. Null where no two could be compared.
-- failed_backtests: Backtests that failed.
WITH ranked AS (
    SELECT benchmark, metric, model, rank, tier, component, tied_with_leader FROM abilities
    UNION ALL SELECT benchmark, metric, model, rank, tier, component, tied_with_leader FROM ratings
    UNION ALL SELECT benchmark, metric, model, rank, tier, 1, tied_with_leader FROM joint_abilities
)
SELECT *
FROM (
    SELECT benchmark, metric, max(time) AS fitted FROM current_fits
    WHERE (analysis, cohort) <> ('progress', 'index') GROUP BY ALL
)
LEFT JOIN (
    SELECT benchmark, metric, count(*) AS n_models, first(model ORDER BY component, rank, model) AS leader,
           count(*) FILTER (coalesce(tied_with_leader, tier = 1) AND component = 1) AS tied_at_top,
           max(tier) FILTER (component = 1) AS tiers
    FROM ranked GROUP BY ALL
) USING (benchmark, metric)
LEFT JOIN (SELECT benchmark, metric, count(*) AS n_items FROM item_parameters GROUP BY ALL) USING (benchmark, metric)
LEFT JOIN (SELECT benchmark, metric, generalizability FROM study_designs WHERE kind = 'observed') USING (benchmark, metric)
LEFT JOIN (
    SELECT benchmark, metric, alpha, saturated, suspect_items FROM benchmark_audit
) USING (benchmark, metric)
LEFT JOIN (
    SELECT benchmark, metric, count(DISTINCT item) FILTER (flagged) AS dif_items FROM item_dif GROUP BY ALL
) USING (benchmark, metric)
LEFT JOIN (
    SELECT benchmark, metric, count(DISTINCT item) FILTER (drifted) AS drifted FROM drift_items GROUP BY ALL
) USING (benchmark, metric)
LEFT JOIN (SELECT benchmark, metric, verdict AS plain_average FROM score_verdicts) USING (benchmark, metric)
LEFT JOIN (
    SELECT benchmark, metric, bool_or(out_of_date) AS out_of_date FROM current_fits GROUP BY ALL
) USING (benchmark, metric)
LEFT JOIN (SELECT benchmark, metric, max(component) AS components FROM ranked GROUP BY ALL) USING (benchmark, metric)
LEFT JOIN (
    SELECT benchmark, metric, count(*) ^ 2 / sum(size) AS effective_models FROM model_lineages
    GROUP BY ALL HAVING bool_or(source <> 'unknown')
) USING (benchmark, metric)
LEFT JOIN (
    SELECT benchmark, metric, count(*) FILTER (NOT holds) AS failed_backtests FROM backtests GROUP BY ALL
) USING (benchmark, metric)
ORDER BY benchmark, metric
