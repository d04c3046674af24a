// The pieces that several views share.

const SIGNS = { warning: "▲", note: "●", fine: "✓" };
const BLUE = "#0072b2";
const INK = "#222222";

const sign = (level) => h("span", { class: `sign ${level}`, role: "img", "aria-label": level }, SIGNS[level]);
const quiet = (...children) => h("p", { class: "quiet" }, children);
const heading = (text) => h("h1", { tabindex: -1 }, text);
const section = (title, ...children) => children.flat().some(isShown) && h("section", {}, h("h2", {}, title), children);
const actions = (...links) => h("p", { class: "actions" }, links);
const styleOf = (colour, symbol, width) => ({ colour, symbol, width, dashes: "solid", opacity: 1 });

function crumbs(card, ...more) {
  const trail = [link(hrefOf(""), "Benchmarks"), card && link(hrefs.benchmark(card), card.title), ...more];
  return h("nav", { class: "crumbs", "aria-label": "Above this page" }, trail);
}

/** Names between backticks are those of tables and settings. */
function withCode(text) {
  return text.split(/`([\w.]+)`/).map((part, place) => (place % 2 ? h("code", {}, part) : part));
}

function findingList(findings, card) {
  const entry = ({ level, text, detail, flag }) =>
    h(
      "li",
      {},
      sign(level),
      h(
        "div",
        {},
        withCode(text),
        flag && hasItems(card) && [" ", link(hrefs.items(card, flag), "See the items")],
        detail && h("details", { class: "aside" }, h("summary", {}, "Details"), detail),
      ),
    );
  return findings.length > 0 && h("ul", { class: "findings" }, findings.map(entry));
}

function caveatBox(caveats) {
  const entries = caveats.map((text) => h("li", {}, withCode(text)));
  return caveats.length > 0 && h("div", { class: "caveats" }, h("b", {}, "Read with care"), h("ul", {}, entries));
}

function outOfDate(card) {
  const what = `Out of date: ${card.out_of_date.join(", ")}.`;
  return card.out_of_date.length > 0 && `${what} The newest fit was skipped or failed, so what is shown rests on earlier data or settings.`;
}

/** A choice that is kept in the address. `options` are pairs of a link's address and its words. */
function chooser(label, options, chosen) {
  const entries = options.map(([href, text], place) => h("option", { value: href, selected: place === chosen }, text));
  const onchange = (event) => location.assign(event.target.value);
  return h("label", { class: "chooser" }, `${label} `, h("select", { id: `choose-${label}`, onchange }, entries));
}

/** A form of models' names, with every name offered. It leads to `hrefFor(...names)`. */
function modelPicker(fields, names, hrefFor) {
  const inputs = fields.map(([, value]) => h("input", { list: "model-names", value, required: true, autocomplete: "off" }));
  const onsubmit = (event) => {
    event.preventDefault();
    location.assign(hrefFor(...inputs.map((input) => input.value)));
  };
  return h(
    "form",
    { class: "picker", onsubmit },
    fields.map(([label], place) => h("label", {}, label, inputs[place])),
    h("button", {}, "Compare"),
    h("datalist", { id: "model-names" }, names.map((value) => h("option", { value }))),
  );
}

/** The columns that say which items these are. */
function itemColumns(items, places) {
  return {
    id: { heading: "Item", values: pick(items.ids, places), link: "item" },
    subtask: { heading: "Subtask", values: pick(items.columns.subtask, places), is_minor: true },
    key: { heading: "Key", values: pick(items.columns.key, places), is_minor: true },
    text: { heading: "Text", values: pick(items.columns.opening, places), is_prose: true },
  };
}

/** Single scores, in words where all are right or wrong. */
function scoreColumn(heading, items, scores) {
  const isRightOrWrong = items.units.factor === 100 && scores.every((score) => score === 0 || score === 1);
  if (isRightOrWrong) return { heading, values: scores.map((score) => (score ? "✓ right" : "✕ wrong")) };
  return { heading, values: scores.map((score) => items.onScale(score)), digits: 2 };
}

const meanColumn = (heading, items, means) => ({ heading, values: means.map((mean) => items.shown(mean)), digits: items.units.digits });
