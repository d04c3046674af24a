// One search over the benchmarks, the models, and the items' ids, subtasks and whole texts.

const MOST_ITEMS_FOUND = 1000;

async function searchView(values) {
  const query = values.get("q") ?? "";
  if (!query.trim()) return [crumbs(), heading("Search"), quiet("Type a part of a name, or some words of an item.")];
  const matches = matcher(query);
  const directory = await load("models");
  const cards = site.cards.filter((card) => matches(card.title));
  const aliases = d3.rollup(directory.aliases, (pairs) => pairs.map(([alias]) => alias).join(" "), ([, model]) => model);
  const models = placesWhere(directory.names, (name, place) => matches(`${name} ${directory.families[place] ?? ""} ${aliases.get(name) ?? ""}`));
  const benchmarkColumns = [
    { heading: "Benchmark", values: cards.map((card) => card.title), href: (row) => hrefs.benchmark(cards[row]) },
    { heading: "Verdict", values: cards.map((card) => !card.is_index && card.verdict.words) },
  ];
  const modelColumns = [
    { heading: "Model", values: pick(directory.names, models), link: "model" },
    { heading: "Family", values: pick(directory.families, models) },
  ];
  // The items' texts may be large, so they follow when they have loaded.
  const pending = h("div", { id: "found-items" }, quiet("Searching the items…"));
  const isCurrent = () => address().values.get("q") === query;
  foundItems(matches, isCurrent).then(
    (found) => fill(pending, found ?? quiet("No item matches.")),
    (error) => fill(pending, quiet(error.message)),
  );
  return [
    crumbs(),
    heading(`Search for “${query}”`),
    section("Benchmarks", table({ name: "benchmarks", columns: benchmarkColumns })),
    section("Models", table({ name: "models", columns: modelColumns }) ?? quiet("No model matches.")),
    section("Items", pending),
  ];
}

async function foundItems(matches, isCurrent) {
  const found = [];
  // A benchmark's metrics share their items.
  const cards = d3.groups(site.cards.filter(hasItems), (card) => card.benchmark).map(([, own]) => own[0]);
  for (const card of cards) {
    if (found.length > MOST_ITEMS_FOUND || !isCurrent()) break;
    const items = await itemsOf(card);
    const texts = await items.texts();
    const { subtask, opening } = items.columns;
    for (const [place, id] of items.ids.entries()) {
      if (matches(`${id} ${subtask?.[place] ?? ""} ${texts[place] ?? ""}`)) found.push({ card, id, opening: opening?.[place] });
    }
  }
  const shown = found.slice(0, MOST_ITEMS_FOUND);
  const columns = [
    { heading: "Item", values: shown.map(({ id }) => id), href: (row) => hrefs.item(shown[row].card, shown[row].id) },
    { heading: "Benchmark", values: shown.map(({ card }) => card.benchmark) },
    { heading: "Text", values: shown.map(({ opening }) => opening), is_prose: true },
  ];
  return table({ name: "items", columns, note: found.length > shown.length && `These are the first ${number(shown.length)}.` });
}
