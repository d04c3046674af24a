-- Each model's setups on each benchmark and metric, with what they scored and cost, and what went wrong.
-- Key: benchmark, metric, model, condition, setup
-- differs: The settings in which it differs from the model's other setups on the same task.
-- items: Those with a score.
-- score: The mean of its scores. For an adaptive run it is the run's own estimate, and for one that stopped at a verdict it is empty.
-- errored: The responses that errored, whether or not they have a score.
-- timed_out: Those that timed out.
-- truncated: Those that were cut short.
-- unscored: Its rows in `unscored`. A retry may have scored them since.
-- cost: In US dollars. Like the tokens and seconds, a total over the responses that state it.
WITH own AS (
    SELECT * EXCLUDE (setup), coalesce(setup, 'default') AS setup FROM (
        SELECT benchmark, metric, model, condition, setup, item, score, status, cost, input_tokens, output_tokens, seconds
        FROM responses
        UNION ALL BY NAME
        SELECT benchmark, m.metric, model, condition, setup, item, status, cost, input_tokens, output_tokens, seconds
        FROM unscored u JOIN metrics m USING (benchmark) WHERE u.metric IS NULL OR u.metric = m.metric
    )
), runs AS (
    SELECT DISTINCT benchmark, model, task, setup, settings FROM harness_runs WHERE settings IS NOT NULL
), stated AS (
    SELECT benchmark, model, task, setup, entry.key AS name, entry.value ->> '$' AS value
    FROM runs, json_each(runs.settings) AS entry
), differences AS (
    SELECT benchmark, model, setup, array_to_string(list_sort(list_distinct(list(name || '=' || value))), ', ') AS differs
    FROM (
        FROM stated JOIN (SELECT benchmark, model, task, count(*) AS n_setups FROM runs GROUP BY ALL) USING (benchmark, model, task)
        QUALIFY count(*) OVER (PARTITION BY benchmark, model, task, name, value) < n_setups
    )
    GROUP BY ALL
), estimates AS (
    SELECT benchmark, metric, model, setup, arg_max(estimate, n_items) AS estimate
    FROM run_estimates WHERE items_chosen = 'adaptive' GROUP BY ALL
)
SELECT benchmark, metric, model, condition, setup, any_value(differs) AS differs,
       count(DISTINCT item) FILTER (score IS NOT NULL) AS items,
       CASE WHEN starts_with(setup, 'items_chosen=') THEN any_value(estimate) ELSE avg(score) END AS score,
       count(*) FILTER (status = 'errored') AS errored, count(*) FILTER (status = 'timed out') AS timed_out,
       count(*) FILTER (status = 'truncated') AS truncated, count(*) FILTER (score IS NULL) AS unscored,
       sum(cost) AS cost, sum(input_tokens)::BIGINT AS input_tokens, sum(output_tokens)::BIGINT AS output_tokens,
       sum(seconds) AS seconds
FROM own LEFT JOIN differences USING (benchmark, model, setup) LEFT JOIN estimates USING (benchmark, metric, model, setup)
GROUP BY benchmark, metric, model, condition, setup ORDER BY benchmark, metric, model, condition, setup
