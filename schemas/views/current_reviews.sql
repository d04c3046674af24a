-- The verdicts that stand. One lapses when its item gets another text, or a key that is neither the old nor the new one.
-- Key: benchmark, item
SELECT r.*, i.subtask
FROM reviews r
LEFT JOIN items i USING (benchmark, item)
WHERE coalesce(r.reviewed_text = md5(regexp_replace(i.text, '[ \t\r\n]', '', 'g')), true)
  AND (coalesce(i.key = r.reviewed_key, true) OR coalesce(i.key = r.key, false))
ORDER BY r.benchmark, r.item
