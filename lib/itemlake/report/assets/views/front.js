// The benchmarks, worst first, then the capability index and what the last run changed.

async function frontView() {
  const cards = site.cards.filter((card) => !card.is_index);
  const index = site.cards.find((card) => card.is_index);
  const benchmarks = {
    name: "benchmarks",
    columns: [
      { heading: "Benchmark", values: cards.map((card) => card.title), href: (row) => hrefs.benchmark(cards[row]) },
      { heading: "Verdict", values: cards.map(({ verdict }) => `${SIGNS[verdict.level]} ${verdict.words}`), order: d3.range(cards.length) },
      { heading: "Models", values: cards.map((card) => card.n_models), digits: 0 },
      { heading: "Items", values: cards.map((card) => card.n_items), digits: 0 },
      { heading: "Main reason", values: cards.map((card) => `${outOfDate(card) || ""} ${card.verdict.reason}`.trim()), is_prose: true },
    ],
    note: "The worst come first, by how much of each benchmark its gravest finding puts in doubt.",
  };
  const changed = site.cards.filter((card) => card.changes.length);
  const changes = {
    name: "changes",
    columns: [
      { heading: "Benchmark", values: changed.map((card) => card.title), href: (row) => hrefs.benchmark(changed[row]) },
      { heading: "Change", values: changed.map((card) => card.changes.join(" ")), is_prose: true },
    ],
    note: "The others are unchanged.",
  };
  const isFirstRun = changed.length === site.cards.length && changed.every((card) => card.changes.join() === "New.");
  return [
    heading("Benchmarks"),
    table(benchmarks),
    index && (await indexSection(index)),
    section(
      "What the last run changed",
      quiet(`It ended on ${site.last_run} UTC.`),
      isFirstRun ? h("p", {}, "It was the first, so every result is new.") : table(changes),
    ),
  ];
}

async function indexSection(index) {
  const leaders = (await load(index.stem)).sections.find(({ topic }) => topic === "leaders");
  return leaders && section(
    "Capability over time",
    quiet("The capability index puts every model on one scale, whichever benchmarks it ran."),
    findingList(leaders.findings, index),
    caveatBox(leaders.caveats),
    leaders.figures.slice(0, 1).map((one) => figure(one, index)),
    actions(link(hrefs.benchmark(index), "Every model's capability")),
  );
}
