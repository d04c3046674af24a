about: Records that an ingest set aside.
columns:
  ingest_id: {type: text, about: "The ingest that read the record."}
  file: {type: text, about: "The file that holds it."}
  line: {type: integer, about: "The line on which it starts; in Parquet, its row, from 1."}
  reason: {type: text, about: "The column, the value and what is wrong."}
  record: {type: text, about: "The record as read: a JSON object, or the raw line if it could not be split."}
