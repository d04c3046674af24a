// One model: every benchmark that it ran, and on one of them its subtasks, relatives and surprises.

// An answer is listed as surprising if it is this far from what was expected, on the scale from 0 to 1.
const SURPRISE = 0.5;
const MOST_SURPRISES = 200;

async function modelView(values) {
  const directory = await load("models");
  const aliases = new Map(directory.aliases);
  const name = aliases.get(values.get("name")) ?? values.get("name") ?? "";
  const place = directory.names.indexOf(name);
  if (place < 0) return unknownModel(directory, name);

  const standings = standingsOf(directory, name);
  const benchmarks = standings.filter(({ card }) => !card.is_index);
  const chosen = Math.max(0, benchmarks.findIndex(({ card }) => card.benchmark === values.get("b") && card.metric === values.get("m")));
  const card = benchmarks[chosen]?.card;
  const merged = directory.aliases.filter(([, model]) => model === name).map(([alias]) => alias);
  const lookAlikes = new Map(directory.look_alikes).get(name) ?? [];
  return [
    crumbs(),
    heading(name),
    quiet([directory.families[place] && `Family ${directory.families[place]}`, directory.dates[place]].filter(Boolean).join(" · ")),
    merged.length > 0 && h("p", {}, `Also ingested as ${merged.join(", ")}.`),
    lookAlikes.length > 0 && actions(h("span", {}, "These may be other spellings of it, which an alias would merge:"), modelLinks(lookAlikes)),
    section("Benchmarks", standingTable(standings, name)),
    card && section(
      `On ${card.title}`,
      benchmarks.length > 1 && actions(chooser("Benchmark", benchmarks.map((one) => [hrefs.model(one.card, name), one.card.title]), chosen)),
      modelPicker([["Compare with", ""]], directory.names, (other) => hrefs.pair(card, name, other)),
      await modelOnBenchmark(card, name),
    ),
  ];
}

const modelLinks = (names, card) => names.map((name) => link(hrefs.model(card, name), name));

function unknownModel(directory, name) {
  const bare = (text) => text.toLowerCase().replace(/.*\//, "").replace(/[^a-z0-9]/g, "");
  const near = bare(name) ? directory.names.filter((other) => bare(other).includes(bare(name))).slice(0, 10) : [];
  return [crumbs(), heading("Not found"), h("p", {}, `This report has no model called “${name}”.`), near.length > 0 && actions(h("span", {}, "Did you mean:"), modelLinks(near))];
}

function standingTable(standings, name) {
  const of = (column) => standings.map((row) => row[column]);
  const toFirst = ({ leader, tied }) => (leader === name ? "first" : isKnown(tied) ? (tied ? "tied" : "behind") : null);
  const columns = [
    { heading: "Benchmark", values: standings.map(({ card }) => card.title), href: (row) => hrefs.benchmark(standings[row].card) },
    { heading: "Score", values: of("score"), digits: of("digits") },
    { heading: "Rank", values: of("rank"), digits: 0 },
    { heading: "Of", values: of("among"), digits: 0 },
    { heading: "Possible ranks", values: of("rank_low"), upper: of("rank_high"), digits: 0, is_minor: true },
    { heading: "To first", values: standings.map(toFirst), href: (row) => standings[row].leader !== name && hrefs.pair(standings[row].card, standings[row].leader, name) },
  ];
  return table({ name: "standings", columns });
}

async function modelOnBenchmark(card, name) {
  const { lineages, standouts } = await load(`${card.stem}-models`);
  const items = hasItems(card) && (await itemsOf(card));
  const row = items.grid?.models.indexOf(name) ?? -1;
  const cells = row >= 0 && (await items.ofModel(row));
  const own = placesWhere(standouts?.model ?? [], (model) => model === name);
  const sides = new Map(own.map((place) => [standouts.subtask[place], standouts.stands_out[place]]));
  return [
    standouts && findingList([strengthsOf(sides)]),
    cells && subtaskTable(items, cells.scores, sides),
    lineages && relativesOf(lineages, name, card),
    cells && surpriseTable(items, row, cells),
  ];
}

function strengthsOf(sides) {
  const clauses = d3.groups(sides.keys(), (subtask) => sides.get(subtask)).map(([side, subtasks]) => {
    const more = subtasks.length > 5 ? ` and ${subtasks.length - 5} more` : "";
    return `${side} on ${subtasks.slice(0, 5).join(", ")}${more}`;
  });
  if (!clauses.length) return { level: "fine", text: "For its level, it is not clearly strong or weak on any subtask." };
  return { level: "note", text: `For its level, it is ${clauses.join(", and ")}.` };
}

function subtaskTable(items, scores, sides) {
  const { subtask, mean } = items.columns;
  const met = placesWhere(scores, (score, place) => isKnown(score) && isKnown(subtask?.[place]));
  const groups = d3.groups(met, (place) => subtask[place]).map(([name, places]) => ({
    name,
    count: places.length,
    own: d3.mean(pick(scores, places)),
    all: d3.mean(pick(mean, places)),
  }));
  groups.sort((a, b) => b.own - b.all - (a.own - a.all));
  const of = (column) => groups.map((group) => group[column]);
  const columns = [
    { heading: "Subtask", values: of("name"), href: (row) => hrefOf("items", { ...within(items.card), "items.filter": groups[row].name }) },
    { heading: "Items", values: of("count"), digits: 0, is_minor: true },
    meanColumn("Score", items, of("own")),
    meanColumn("All models", items, of("all")),
    { heading: "For its level", values: groups.map(({ name }) => sides.get(name)) },
  ];
  return groups.length > 1 && table({ name: "subtasks", title: "Subtasks", columns, note: "Those on which it is furthest ahead of the others come first." }, items.card);
}

function relativesOf({ model, lineage, closest, correlation }, name, card) {
  const own = model.indexOf(name);
  if (own < 0) return null;
  const ties = new Map();
  for (const place of model.keys()) {
    if (closest[place] === name) ties.set(model[place], correlation[place]);
    else if (place !== own && lineage[place] === lineage[own]) ties.set(model[place], null);
  }
  if (closest[own]) ties.set(closest[own], correlation[own]);
  const names = d3.sort(ties.keys(), (other) => -(ties.get(other) ?? -1));
  const family = new Set(model.filter((_, place) => lineage[place] === lineage[own]));
  const columns = [
    { heading: "Model", values: names, link: "model" },
    { heading: "Likeness", values: names.map((other) => ties.get(other)), digits: 2 },
    { heading: "Same lineage", values: names.map((other) => (family.has(other) ? "yes" : "no")) },
    { heading: "Both", values: names.map(() => "compare"), href: (row) => hrefs.pair(card, name, names[row]) },
  ];
  const note = "Likeness is the correlation of two models' successes and failures, beyond what their levels explain. It is given where one is the other's nearest.";
  return table({ name: "relatives", title: "Nearest relatives", columns, note }, card);
}

function surpriseTable(items, row, { scores, answers }) {
  const expected = scores.map((_, place) => items.expected(place, items.grid.abilities[row]));
  const distance = (place) => Math.abs(scores[place] - expected[place]);
  const surprising = placesWhere(scores, (score, place) => isKnown(score) && distance(place) > SURPRISE);
  const places = d3.sort(surprising, (place) => -distance(place)).slice(0, MOST_SURPRISES);
  const about = itemColumns(items, places);
  const columns = [
    about.id,
    scoreColumn("Score", items, pick(scores, places)),
    meanColumn("Expected", items, pick(expected, places)),
    { heading: "Answer", values: pick(answers, places), is_minor: true },
    about.key,
    about.text,
  ];
  const note = "The expected score is that of a model of its level. Every model has some surprises by chance.";
  return table({ name: "surprises", title: "Its most surprising answers", columns, note }, items.card);
}
