-- The newest good fit of each partition.
SELECT *
FROM fits
WHERE status = 'ok'
QUALIFY row_number() OVER (PARTITION BY analysis, benchmark, metric, cohort ORDER BY time DESC, fit_id) = 1
