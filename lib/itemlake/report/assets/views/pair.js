// Any two models on one benchmark: the paired verdict, the subtasks behind it, and the items on which they differ.

const MOST_SUBTASKS_DRAWN = 20;

async function pairView(values) {
  const directory = await load("models");
  const asked = values.has("b") ? cardAt(values) : null;
  const [first, second] = ["first", "second"].map((side) => values.get(side) ?? "");
  const picker = modelPicker([["First", first], ["Second", second]], directory.names, (...names) => hrefs.pair(asked, ...names));
  const top = [crumbs(asked), heading("Two models"), picker];
  if (!first || !second) return top;
  const unknown = [first, second].find((name) => !directory.names.includes(name));
  if (unknown) return [top, h("p", {}, `This report has no model called “${unknown}”.`)];

  const ofSecond = new Map(standingsOf(directory, second).map((row) => [row.card, row]));
  const shared = standingsOf(directory, first).filter(({ card }) => ofSecond.has(card)).map((row) => [row, ofSecond.get(row.card)]);
  if (!shared.length) return [top, h("p", {}, "These two ran no benchmark in common.")];
  const [one, other] = shared.find(([{ card }]) => card === asked && !card.is_index) ?? shared.find(([{ card }]) => !card.is_index) ?? shared[0];
  return [
    top,
    quiet("First: ", link(hrefs.model(one.card, first), first), " · Second: ", link(hrefs.model(one.card, second), second)),
    await pairOnBenchmark(one, other, first, second),
    shared.length > 1 && section("On every benchmark that both ran", sharedTable(shared, first, second)),
  ];
}

async function pairOnBenchmark(one, other, first, second) {
  const { card } = one;
  const items = hasItems(card) && (await itemsOf(card));
  const rows = [first, second].map((name) => items.grid?.models.indexOf(name) ?? -1);
  if (rows.includes(-1)) return section(`On ${card.title}`, findingList(await verdictByRanks(one, other, first, second)));

  const [a, b] = await Promise.all(rows.map((row) => items.ofModel(row)));
  const both = placesWhere(a.scores, (score, place) => isKnown(score) && isKnown(b.scores[place]));
  if (!both.length) return section(`On ${card.title}`, h("p", {}, "They met none of the same items."));
  const testOn = (places) => pairedTest(...[a, b].map(({ scores }) => places.map((place) => items.onScale(scores[place]))));
  return [
    section(`On ${card.title}`, findingList(pairVerdict(items, testOn(both), first, second))),
    section("The subtasks behind it", subtasksOfPair(items, both, testOn)),
    section("The items on which they differ", differingItems(items, both, a, b)),
  ];
}

function pairVerdict(items, test, first, second) {
  const { factor, digits } = items.units;
  const isSecondAhead = test.difference > 0 === items.grid.scale.higher_is_better;
  const [ahead, behind] = isSecondAhead ? [second, first] : [first, second];
  const side = test.difference < 0 ? -factor : factor;
  const [low, high] = d3.sort([side * test.low, side * test.high]).map((end) => signed(end, digits));
  const gap = `${number(side * test.difference, digits)}${factor === 100 ? " points" : ""}`;
  const evidence = `on ${counted(test.count, "item")} (95% interval ${low} to ${high}, ${test.p < 1e-4 ? "p < 0.0001" : `p = ${test.p.toPrecision(2)}`})`;
  const verdict =
    test.p <= ALPHA
      ? { level: "fine", text: `${ahead} is better than ${behind}, by ${gap} ${evidence}.` }
      : { level: "note", text: `They cannot be told apart. ${test.difference ? `${ahead} is ${gap} ahead` : "They score alike"} ${evidence}.` };
  const [higher, lower] = [test.gained, test.lost].map((count) => counted(count, "item"));
  const scope = "This tests one pair. A leaderboard tests each model against all the others, so it asks for more evidence.";
  return [verdict, { level: "note", text: `The second scores higher on ${higher}, and lower on ${lower}. ${scope}` }];
}

/** For votes, and where the report has no responses. */
async function verdictByRanks(one, other, first, second) {
  if (one.component !== other.component) return [{ level: "warning", text: "They are in groups that cannot be compared." }];
  const said = (row, name) => `${name} has ${number(row.score, row.digits)}${isKnown(row.rank_low) ? `, and could rank ${row.rank_low} to ${row.rank_high}` : ""}.`;
  const findings = [{ level: "note", text: `${said(one, first)} ${said(other, second)}` }];
  const { votes } = await load(`${one.card.stem}-models`);
  const place = votes?.first.findIndex((name, row) => [name, votes.second[row]].every((own) => own === first || own === second) && name !== votes.second[row]) ?? -1;
  if (place < 0) return findings;
  const text = `Head to head, ${votes.first[place]} won ${counted(votes.wins[place], "vote")}, lost ${number(votes.losses[place])} and tied ${number(votes.ties[place])}.`;
  return [...findings, { level: "note", text }];
}

function subtasksOfPair(items, both, testOn) {
  const groups = d3.groups(both, (place) => items.columns.subtask?.[place] ?? "(none)");
  if (groups.length < 2) return null;
  const tests = d3.sort(groups.map(([name, places]) => ({ name, ...testOn(places) })), ({ p }) => p);
  const isClear = passesHolm(tests.map(({ p }) => p));
  const { factor, digits } = items.units;
  const shown = (column) => tests.map((test) => (isKnown(test[column]) ? factor * test[column] : null));
  const [names, differences, lows, highs] = [tests.map(({ name }) => name), shown("difference"), shown("low"), shown("high")];
  const columns = [
    { heading: "Subtask", values: names },
    { heading: "Items", values: tests.map(({ count }) => count), digits: 0, is_minor: true },
    { heading: "Second less first", values: differences, digits },
    { heading: "95% interval", values: lows, upper: highs, digits, is_minor: true },
    { heading: "Real", values: isClear.map((clear) => (clear ? "yes" : "not clearly")) },
  ];
  const drawn = d3.sort(d3.range(Math.min(tests.length, MOST_SUBTASKS_DRAWN)), (place) => differences[place]);
  const y = d3.range(drawn.length);
  const plot = {
    reading: `The ${drawn.length} with the clearest differences, and their 95% intervals.`,
    marks: [
      { kind: "rule", style: styleOf(INK, null, 0.8), x: [0] },
      { kind: "segments", style: styleOf(BLUE, null, 1.5), x: pick(lows, drawn), y, x2: pick(highs, drawn), y2: y },
      { kind: "dots", style: styleOf(BLUE, "circle", 4.5), x: pick(differences, drawn), y, names: pick(names, drawn) },
    ],
    x: { title: "Second less first" },
    y: { names: pick(names, drawn) },
  };
  const listing = { name: "subtasks", columns, note: "The clearest come first. The verdicts allow for the number of subtasks.", marked: isClear };
  return [h("div", { class: "figures" }, figure({ title: "Differences by subtask", plot }, items.card), table(listing, items.card))];
}

function differingItems(items, both, a, b) {
  const gap = (place) => Math.abs(a.scores[place] - b.scores[place]);
  const places = d3.sort(both.filter(gap), (place) => -gap(place), (place) => -items.columns.mean[place]);
  const about = itemColumns(items, places);
  const columns = [
    about.id,
    about.subtask,
    scoreColumn("First", items, pick(a.scores, places)),
    scoreColumn("Second", items, pick(b.scores, places)),
    meanColumn("All models", items, pick(items.columns.mean, places)),
    { heading: "First said", values: pick(a.answers, places), is_minor: true },
    { heading: "Second said", values: pick(b.answers, places), is_minor: true },
    about.text,
  ];
  return table({ name: "differing", columns, note: "The widest gaps come first, and of those the easiest items." }, items.card);
}

function sharedTable(shared, first, second) {
  const cards = shared.map(([{ card }]) => card);
  const digits = shared.map(([row]) => row.digits);
  const columns = [
    { heading: "Benchmark", values: cards.map((card) => card.title), href: (row) => !cards[row].is_index && hrefs.pair(cards[row], first, second) },
    { heading: "First", values: shared.map(([row]) => row.score), digits },
    { heading: "Second", values: shared.map(([, row]) => row.score), digits },
  ];
  return table({ name: "shared", columns });
}
