about: "The five widest gaps in difficulty, on a scale from the easiest item (0) to the hardest (1)."
key: [gap]
columns:
  gap: {type: integer, about: "1 is the widest."}
  start: {type: number, about: "Its easier end."}
  stop: {type: number, about: "Its harder end."}
  width: {type: number, about: "The distance between them."}
  target: {type: number, about: "Its middle."}
  target_difficulty: {type: number, about: "The middle in logits."}
  easier_item: {type: text, about: "The item at its start."}
  harder_item: {type: text, about: "The item at its stop."}
  expected_items: {type: number, about: "The items expected in its middle half, given their errors."}
  artefact: {type: boolean, about: "Two or more are, so the gap comes from having few models."}
