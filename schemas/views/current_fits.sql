-- The newest good fit of each partition, unless an undo has withdrawn it.
SELECT *
FROM fits
WHERE status = 'ok' OR n_rows = 0
QUALIFY row_number() OVER (PARTITION BY analysis, benchmark, metric, cohort ORDER BY time DESC, fit_id) = 1
    AND status = 'ok'
