// A benchmark's items, or those with one flag.

/** The items' places, in the order in which to review them. Those with a verdict come last. */
function inReviewOrder(items) {
  return d3.sort(d3.range(items.ids.length), (place) => items.columns.review_rank?.[place] ?? Infinity);
}

async function itemsView(values) {
  const card = cardAt(values);
  const items = await itemsOf(card);
  const { columns } = items;
  const flags = Object.keys(site.flags).filter((name) => columns[name].includes(1));
  const flag = flags.find((name) => name === values.get("flag"));
  const places = inReviewOrder(items).filter((place) => !flag || columns[flag][place]);
  const options = flags.map((name) => [hrefs.items(card, name), `${site.flags[name]} (${number(d3.sum(columns[name]))})`]);
  const about = itemColumns(items, places);
  const effect = (await load(card.stem)).flags.find(({ name }) => name === flag)?.effect;
  const listing = {
    name: "items",
    columns: [
      about.id,
      about.subtask,
      items.grid && meanColumn("Mean score", items, pick(columns.mean, places)),
      { heading: "Suspicion", values: pick(columns.suspicion, places), digits: 2 },
      flag === "tilted" && { heading: "Favours", values: pick(columns.favours, places) },
      flag === "tilted" && { heading: "Hinders", values: pick(columns.hinders, places) },
      flag === "dependent" && { heading: "Cluster", values: pick(columns.cluster, places) },
      { heading: "Verdict", values: pick(columns.verdict, places) },
      { heading: "Why", values: pick(columns.reasons, places), is_prose: true },
      about.text,
    ],
    note:
      columns.suspicion &&
      "Suspicion runs from 0 to 1, and is no probability. The most suspect come first or, once there are verdicts, those " +
        "most like the faults found. Of equal suspects, the one on which more models share a wrong answer comes first, and then the ids decide.",
  };
  return [
    crumbs(card),
    heading(flag ? `Items: ${site.flags[flag].toLowerCase()}` : "Items"),
    actions(chooser("Show", [[hrefs.items(card), `All (${number(items.ids.length)})`], ...options], 1 + flags.indexOf(flag)), link(hrefs.review(card), "Review the items")),
    effect && h("p", {}, h("b", {}, "Do they change the ranking? "), effect),
    table(listing, card),
  ];
}
