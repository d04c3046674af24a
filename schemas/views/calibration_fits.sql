-- Every good calibration, with the kind of model that it chose and the line that takes its abilities to the current scale.
-- Key: fit_id
-- kind: The item response model that was fitted.
-- is_current: Whether it is the one that the other views show.
-- slope: An ability on the current scale is slope × theta + shift. It is the ratio of the shared items' discriminations.
-- shift: From the shared items' intercepts.
-- shared_items: The items that it shares with the current fit.
SELECT f.benchmark, f.metric, f.fit_id, f.time, f.diagnostics ->> 'kind' AS kind, f.edition, f.data_version,
       f.fit_id IN (SELECT fit_id FROM current_fits) AS is_current, slope, shift, shared_items
FROM fits f
LEFT JOIN (
    SELECT old.fit_id, sum(old.discrimination) / sum(new.discrimination) AS slope,
           sum(old.intercept - new.intercept) / sum(new.discrimination) AS shift, count(*) AS shared_items
    FROM item_parameters_history old JOIN item_parameters new USING (benchmark, metric, item)
    WHERE old.intercept + new.intercept IS NOT NULL AND old.component = 1 AND new.component = 1
    GROUP BY ALL
) USING (fit_id)
WHERE f.analysis = 'calibration' AND f.status = 'ok'
ORDER BY f.benchmark, f.metric, f.time
