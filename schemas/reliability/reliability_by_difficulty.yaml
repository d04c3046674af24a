about: "Eρ² on each quarter of the items, as ordered by other models."
key: [quartile]
columns:
  quartile: {type: integer, about: "1 is the easiest."}
  mean_score: {type: number, about: "On that quarter."}
  generalizability: {type: number, about: "On that quarter alone."}
  generalizability_low: {type: number, about: "The interval's lower end."}
  generalizability_high: {type: number, about: "Its upper end."}
