-- The newest good fit of each partition, unless an undo has withdrawn it.
-- Key: analysis, benchmark, metric, cohort
-- out_of_date: The partition has changed since, and its newest fit was skipped or failed.
SELECT *
FROM (
    SELECT *,
           fingerprint IS DISTINCT FROM first_value(fingerprint) OVER (
               PARTITION BY analysis, benchmark, metric, cohort ORDER BY time DESC, fit_id
           ) AS out_of_date
    FROM fits
)
WHERE status = 'ok' OR n_rows = 0
QUALIFY row_number() OVER (PARTITION BY analysis, benchmark, metric, cohort ORDER BY time DESC, fit_id) = 1
    AND status = 'ok'
