about: Item ids that two runs gave to different content. `items` keeps the later content.
columns:
  ingest_id: {type: text, about: "The ingest that noticed."}
  benchmark: {type: text, about: "The benchmark's name."}
  item: {type: text, about: "The item's identifier."}
  file: {type: text, about: "The file with the later content."}
  earlier_file: {type: text, about: "The file with the earlier content. Empty if that was already in the lake."}
  text: {type: text, about: "The later text."}
  earlier_text: {type: text, about: "The earlier text. If they are alike, the key or another field differs."}
