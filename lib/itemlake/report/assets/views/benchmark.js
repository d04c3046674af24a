// One benchmark: its leaderboard, and then a section for each topic.

async function benchmarkView(values) {
  const card = cardAt(values);
  const page = await load(card.stem);
  const size = [card.n_models && counted(card.n_models, "model"), card.n_items && counted(card.n_items, "item")];
  const jump = (topic) => () => amendAddress({ at: topic }) ?? showSection(topic);
  return [
    crumbs(),
    heading(card.title),
    h("p", { class: "verdict" }, !card.is_index && [sign(card.verdict.level), h("b", {}, card.verdict.words), " · "], size.filter(Boolean).join(" · ")),
    card.verdict.gravity > 0 && h("p", { class: "reason" }, card.verdict.reason),
    outOfDate(card) && h("p", { class: "caveats" }, sign("warning"), outOfDate(card)),
    h("nav", { class: "jumps", "aria-label": "Sections" }, page.sections.map(({ topic, title }) => h("button", { type: "button", onclick: jump(topic) }, title))),
    page.sections.map((one) => topicSection(one, page, card)),
  ];
}

function showSection(topic) {
  const target = document.getElementById(`topic-${topic}`);
  if (!target) return;
  target.querySelector("details.fold")?.setAttribute("open", "");
  target.scrollIntoView();
  target.focus({ preventScroll: true });
}

function topicSection({ topic, title, findings, caveats, listings, figures }, page, card) {
  // Only who leads, and anything that undoes that, stands above the leaderboard.
  const isAbove = (finding, place) => topic !== "leaders" || place === 0 || finding.level === "warning";
  const below = findings.filter((finding, place) => !isAbove(finding, place));
  const doubts = caveatBox(caveats);
  const charts = figures.length > 0 && h("div", { class: "figures" }, figures.map((one) => figure(one, card)));
  const tables = listings.map((listing) => table(listing, card));
  const parts = topic === "leaders" ? [tables, findingList(below, card), doubts, charts] : [doubts, topic === "items" && flagTable(page, card), charts, tables];
  const content = [findingList(findings.filter(isAbove), card), parts, topicLinks(topic, page, card)];
  const ontoggle = (event) => amendAddress({ details: event.target.open && "open" });
  const fold = () => h("details", { class: "fold", open: address().values.has("details"), ontoggle }, h("summary", {}, h("h2", {}, title)), content);
  return h("section", { id: `topic-${topic}`, tabindex: -1 }, topic === "details" ? fold() : [h("h2", {}, title), content]);
}

function topicLinks(topic, page, card) {
  const browse = hasItems(card) && link(hrefs.items(card), "Browse all the items");
  if (topic === "leaders") return actions(link(hrefs.pair(card), "Compare any two models"), browse);
  if (topic === "items" && browse) return actions(link(hrefs.review(card), "Review the items"), browse);
  return topic === "noise" && page.printable && actions(link(page.printable, "One page to print"));
}

function flagTable({ flags }, card) {
  const columns = [
    { heading: "Flag", values: flags.map((flag) => flag.title), href: (row) => hrefs.items(card, flags[row].name) },
    { heading: "Items", values: flags.map((flag) => flag.n_items), digits: 0 },
    { heading: "Does it change the ranking?", values: flags.map((flag) => flag.effect), is_prose: true },
  ];
  return table({ name: "flags", columns }, card);
}
