// One item: its text, what the models answered, its curve and its flags.

const OPTION_LINE = /^\s*(?:\(?([A-Z])[.):]|-)\s+(.*)$/;
const CURVE_GROUPS = 8;

async function itemView(values) {
  const card = cardAt(values);
  const items = await itemsOf(card);
  const place = placeOfItem(items, values.get("id"));
  const item = items.at(place);
  const cells = items.grid && (await items.ofItem(place));
  return [
    crumbs(card, link(hrefs.items(card), "Items")),
    heading(item.item),
    await itemBody(items, place, cells),
    actions(link(hrefs.review(card, item.item), "Review this item")),
    companions(items, item),
    cells?.scores && section("Who passes it", h("div", { class: "figures" }, curveFigure(items, place, cells.scores))),
    cells?.scores && section("Each model's response", await responseTable(items, place, cells)),
    itemDetails(item),
  ];
}

function placeOfItem(items, id) {
  const place = items.ids.indexOf(id);
  if (place < 0) throw new Missing(`${items.card.title} has no item called “${id ?? ""}”.`);
  return place;
}

/** What a reviewer needs to see. */
async function itemBody(items, place, cells) {
  const item = items.at(place);
  const text = await items.text(place);
  const { question, options } = splitOptions(text ?? "");
  const facts = [
    item.subtask,
    items.grid && `Mean score ${number(items.shown(item.mean), items.units.digits)}`,
    isKnown(item.suspicion) && `Suspicion ${number(item.suspicion, 2)}`,
    item.verdict && `Verdict: ${item.verdict}`,
  ];
  const flags = Object.keys(site.flags).filter((name) => item[name]);
  const answers = answerList(items, item.key, options, cells?.answers);
  return [
    quiet(facts.filter(Boolean).join(" · ")),
    text ? h("div", { class: "text" }, question) : quiet("The lake has no text for this item. Ingest it with --items."),
    answers,
    item.reasons && findingList([{ level: item.suspect ? "warning" : "note", text: item.reasons }]),
    flags.length > 0 && actions(h("span", {}, "Flags:"), flags.map((name) => link(hrefs.items(items.card, name), site.flags[name]))),
  ];
}

/** Options are the text's last lines, where two or more in a row start with a letter or a dash. */
function splitOptions(text) {
  const lines = text.trimEnd().split("\n");
  const start = 1 + lines.findLastIndex((line) => !OPTION_LINE.test(line));
  if (lines.length - start < 2) return { question: text, options: [] };
  const options = lines.slice(start).map((line, place) => {
    const [, letter, words] = line.match(OPTION_LINE);
    // An answer may be the option's letter, its place from 0, or its words. The first of these that fits is taken.
    return { shown: letter ? line.trim() : words, spellings: [letter ?? String.fromCharCode(65 + place), letter ? null : String(place), words] };
  });
  return { question: lines.slice(0, start).join("\n"), options };
}

function answerList(items, key, options, answers = []) {
  const plain = (answer) => answer?.trim().toLowerCase();
  const shownAs = (answer) => {
    const fitting = [0, 1, 2].map((kind) => options.find(({ spellings }) => plain(spellings[kind]) === plain(answer)));
    return fitting.find(Boolean)?.shown ?? answer;
  };
  const keys = isKnown(key) ? (options.length ? key.split(";") : [key]).map(shownAs) : [];
  const answered = placesWhere(answers, isKnown);
  const choosers = d3.group(answered, (row) => shownAs(answers[row]));
  const commonest = d3.sort(choosers.keys(), (answer) => -choosers.get(answer).length).slice(0, 10);
  const entries = [...new Set([...options.map((option) => option.shown), ...keys, ...commonest])].map((answer) => {
    const models = pick(items.grid?.models, choosers.get(answer) ?? []);
    const share = `--share: ${(100 * models.length) / (answered.length || 1)}%`;
    const names = models.map((name) => h("li", {}, link(hrefs.model(items.card, name), name)));
    return h(
      "li",
      { class: keys.includes(answer) && "key", style: share },
      h("span", { class: "answer" }, answer, keys.includes(answer) && h("b", {}, " ✓ key")),
      models.length > 0 && h("details", {}, h("summary", {}, counted(models.length, "model")), h("ul", {}, names)),
    );
  });
  return entries.length > 0 && h("ul", { class: "options" }, entries);
}

function companions(items, item) {
  if (!item.dependent) return null;
  const places = placesWhere(items.columns.cluster, (cluster, place) => cluster === item.cluster && items.ids[place] !== item.item);
  const { id, text } = itemColumns(items, places);
  return section("Items that go with it", table({ name: "companions", columns: [id, text] }, items.card));
}

function curveFigure(items, place, scores) {
  const hasAbilities = items.grid.abilities.some(isKnown);
  const levels = hasAbilities ? items.grid.abilities : items.grid.means;
  const rows = d3.sort(placesWhere(scores, (score, row) => isKnown(score) && isKnown(levels[row])), (row) => levels[row]);
  if (rows.length < 2) return null;
  const count = Math.min(CURVE_GROUPS, Math.ceil(rows.length / 3));
  const groups = d3.groups(d3.range(rows.length), (rank) => Math.floor((rank * count) / rows.length)).map(([, ranks]) => pick(rows, ranks));
  const means = (values) => groups.map((group) => d3.mean(pick(values, group)));
  const names = groups.map((group) => counted(group.length, "model"));
  const marks = [{ kind: "dots", style: styleOf(BLUE, "circle", 6), x: means(levels), y: means(scores), names, label: "Observed" }];
  if (hasAbilities && isKnown(items.columns.intercept?.[place])) {
    const x = d3.quantize(d3.interpolateNumber(levels[rows[0]], levels[rows.at(-1)]), 50);
    marks.unshift({ kind: "line", style: styleOf(INK, null, 1.5), x, y: x.map((ability) => items.expected(place, ability)), label: "Fitted" });
  }
  const plot = {
    reading: "Each dot is a group of models, from the weakest to the strongest. On a sound item the dots rise.",
    marks,
    x: hasAbilities ? { title: "Ability, where the average model has 0" } : { title: "Score on the whole benchmark", kind: "share" },
    y: { title: "Score on this item", kind: "share", low: -0.03, high: 1.03 },
  };
  return figure({ title: "The item's curve", plot }, items.card);
}

async function responseTable(items, place, { scores, answers }) {
  const { files, places } = await items.ofItem(place, "sources");
  const { models, means } = items.grid;
  const rows = d3.sort(placesWhere(scores, isKnown), (row) => -means[row]);
  const columns = [
    { heading: "Model", values: pick(models, rows), link: "model" },
    { ...meanColumn("Overall", items, pick(means, rows)), is_minor: true },
    scoreColumn("Score", items, pick(scores, rows)),
    { heading: "Answer", values: pick(answers, rows) },
    { heading: "Transcript", values: rows.map((row) => files?.[row] && `${files[row]}:${places[row]}`), is_prose: true },
  ];
  const where = files ? "A transcript is a file, and a line or place in it. Of several trials, the first is given." : "This report names no transcripts.";
  return table({ name: "responses", columns, note: `${where} In SQL, responses.source says where every record came from.` }, items.card);
}

function itemDetails(item) {
  const terms = [
    ["Difficulty", item.difficulty, "The ability at which a model passes it half of the time."],
    ["Discrimination", item.discrimination, "How steeply its curve rises. 1 is usual, and below 0 it falls."],
    ["Item-rest correlation", item.item_rest_r, "Between passing it and the score on the other items."],
    ["Infit", item.infit, "How erratic its results are among models near its difficulty. 1 is usual."],
    ["Outfit", item.outfit, "The same among all models, so a few flukes raise it."],
  ].filter(([, value]) => isKnown(value));
  const entries = terms.map(([term, value, meaning]) => [h("dt", {}, `${term}: ${number(value, 2)}`), h("dd", {}, meaning)]);
  return terms.length > 0 && h("details", { class: "fold" }, h("summary", {}, h("h2", {}, "Details")), h("dl", {}, entries));
}
