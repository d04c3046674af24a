// The address is the only state of a view: #/VIEW?name=value, with each table's filter, order and page among the values.

function address() {
  const [, view = "", query = ""] = location.hash.match(/^#\/([a-z]*)\??(.*)$/) ?? [];
  return { view, values: new URLSearchParams(query) };
}

function hrefOf(view, values = {}) {
  const query = new URLSearchParams(Object.entries(values).filter(([, value]) => isShown(value))).toString();
  return `#/${view}${query && "?"}${query}`;
}

/** Changes some values in place, so that Back leaves the view and does not step through each keystroke. */
function amendAddress(changes) {
  const { view, values } = address();
  history.replaceState(history.state, "", hrefOf(view, { ...Object.fromEntries(values), ...changes }));
}

const within = (card) => ({ b: card?.benchmark, m: card?.metric });

const hrefs = {
  benchmark: (card) => hrefOf("benchmark", within(card)),
  model: (card, name) => hrefOf("model", { name, ...within(card) }),
  item: (card, id) => hrefOf("item", { ...within(card), id }),
  items: (card, flag) => hrefOf("items", { ...within(card), flag }),
  pair: (card, first, second) => hrefOf("pair", { ...within(card), first, second }),
  review: (card, id) => hrefOf("review", { ...within(card), id }),
};

const link = (href, text) => h("a", { href }, text);
