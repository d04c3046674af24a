about: "Score against cost. Scores run from 0 to 1, and the intervals are for more items like these."
key: [model]
columns:
  model: {type: text, about: "The model."}
  score: {type: number, about: "Its mean score."}
  score_low: {type: number, about: "The interval's lower end."}
  score_high: {type: number, about: "Its upper end."}
  spent: {type: text, about: "What the costs count: `cost` for US dollars, tokens or seconds."}
  cost: {type: number, about: "The mean of its known costs, for one item."}
  cost_low: {type: number, about: "The interval's lower end."}
  cost_high: {type: number, about: "Its upper end."}
  cost_coverage: {type: number, about: "The share of its items whose cost is known."}
  cost_per_solved: {type: number, about: "What it spent on those items, over the number that it solved."}
  cost_per_solved_low: {type: number, about: "The interval's lower end."}
  cost_per_solved_high: {type: number, about: "Its upper end."}
  cost_of_success: {type: number, about: "The mean cost of an item that it solved."}
  cost_of_failure: {type: number, about: "That of one that it failed."}
  compared: {type: boolean, about: "Enough of its items and costs are known for the frontier."}
  on_frontier: {type: boolean, about: "It is compared, and no other is both cheaper and better."}
  frontier_probability: {type: number, about: "How often that holds when the items are resampled."}
  on_hull: {type: boolean, about: "No random mix of two others is better at its cost, either."}
  rank: {type: integer, about: "By score. Empty where it met too few items."}
  tied_with_best: {type: boolean, about: "It cannot be told from the top scorer, or is the top scorer."}
  behind_best: {type: number, about: "How far it lies behind that one, on the items that both met."}
  behind_best_high: {type: number, about: "The upper end of that gap's interval."}
  cheapest_tied: {type: boolean, about: "It is the cheapest of the compared models that are tied with the best."}
