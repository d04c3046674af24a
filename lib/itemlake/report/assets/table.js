// A table that sorts, filters, pages and downloads. report/listings.py describes its columns.
// A column that a view makes here may also have href(row), and order, which is the values to sort by.

const PAGE_ROWS = 20;
// A table this short needs no filter.
const FEW_ROWS = 8;
// A column of words this short is never wrapped.
const TERSE_LETTERS = 11;

function table(listing, card) {
  const columns = listing.columns.filter((column) => column?.values?.some(isShown));
  if (!columns.length) return null;
  const keys = { filter: `${listing.name}.filter`, sort: `${listing.name}.sort`, page: `${listing.name}.page` };
  const state = (name) => address().values.get(keys[name]) ?? "";
  const size = columns[0].values.length;
  const pageRows = listing.is_brief ? FEW_ROWS : PAGE_ROWS;

  const change = (changes) => {
    amendAddress({ [keys.page]: "", ...changes });
    show();
  };
  const turn = (step) => change({ [keys.page]: String(Math.min(Math.max(page + step, 1), lastPage)) });
  const sortBy = ({ heading }) => change({ [keys.sort]: state("sort") === heading ? `-${heading}` : heading });

  const label = `Filter ${listing.title || listing.name}`;
  const oninput = (event) => change({ [keys.filter]: event.target.value });
  const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": label, value: state("filter"), oninput });
  // These are never disabled or rebuilt, so the focus stays on them from page to page.
  const previous = h("button", { type: "button", onclick: () => turn(-1) }, "Previous");
  const next = h("button", { type: "button", onclick: () => turn(1) }, "Next");
  const save = h("button", { type: "button", onclick: () => downloadRows(listing.name, columns, rows) }, "Download");
  const count = h("output");
  const headings = columns.map((column) =>
    h("th", { scope: "col", class: classOf(column) }, h("button", { type: "button", onclick: () => sortBy(column) }, column.heading)),
  );
  const body = h("tbody");
  let rows, page, lastPage;

  function show() {
    rows = sortedRows(filteredRows(columns, size, state("filter")), columns, state("sort"));
    lastPage = Math.max(1, Math.ceil(rows.length / pageRows));
    page = Math.min(Math.max(Number.parseInt(state("page")) || 1, 1), lastPage);
    const start = (page - 1) * pageRows;
    const shown = rows.slice(start, start + pageRows);
    const cells = columns.map((column) => cellMaker(column, columns, shown, card));
    fill(body, shown.map((row) => h("tr", { class: listing.marked?.[row] ? "marked" : null }, cells.map((cell) => cell(row)))));
    count.value = rows.length ? `${number(start + 1)}–${number(start + shown.length)} of ${number(rows.length)}` : "No row matches";
    previous.ariaDisabled = String(page === 1);
    next.ariaDisabled = String(page === lastPage);
    columns.forEach(({ heading }, place) => {
      headings[place].ariaSort = { [heading]: "ascending", [`-${heading}`]: "descending" }[state("sort")] ?? null;
    });
  }
  show();

  const stacks = columns.some((column) => column.is_prose);
  return h(
    "div",
    { class: "listing", id: listing.name },
    listing.title && h("h3", {}, listing.title),
    size > FEW_ROWS && h("div", { class: "controls" }, filter, size > pageRows && h("span", { class: "pager" }, previous, next), count),
    h("div", { class: "scrolling" }, h("table", { class: stacks && "stacking" }, h("thead", {}, h("tr", {}, headings)), body)),
    h("div", { class: "foot" }, h("p", { class: "quiet" }, listing.note), save),
  );
}

const isTerse = (column) => (column.is_terse ??= column.values.every((value) => !value || value.length <= TERSE_LETTERS));

function classOf(column) {
  const kind = isKnown(column.digits) ? "number" : column.is_prose ? "prose" : isTerse(column) ? "word" : "name";
  return column.is_minor ? `${kind} minor` : kind;
}

function textOf(column, row) {
  const value = column.values[row];
  if (!isKnown(value)) return "";
  if (!isKnown(column.digits)) return String(value);
  const digits = Array.isArray(column.digits) ? column.digits[row] : column.digits;
  const text = number(value, digits) + (column.unit ?? "");
  if (!column.upper || column.upper[row] === value) return text;
  if (!isKnown(column.upper[row])) return `${text} or more`;
  return `${text}${digits === 0 && value >= 0 ? "–" : " to "}${number(column.upper[row], digits)}`;
}

function cellMaker(column, columns, shown, card) {
  const models = columns.find((other) => other.link === "model")?.values;
  const targets = {
    model: (row) => hrefs.model(card, column.values[row]),
    item: (row) => hrefs.item(card, column.values[row]),
    rival: (row) => hrefs.pair(card, models[0], models[row]),
  };
  const href = column.href ?? targets[column.link];
  const across = column.centre && d3.scaleLinear([d3.min(pick(column.values, shown)), d3.max(pick(column.upper, shown))], [2, 98]);
  return (row) => {
    const text = textOf(column, row);
    const content = text && href?.(row) ? link(href(row), text) : text;
    const drawn = across && text && rangeBar(...[column.values, column.centre, column.upper].map((ends) => across(ends[row])));
    return h("td", { class: classOf(column), "data-label": column.heading }, drawn, content);
  };
}

function rangeBar(low, centre, high) {
  const span = h("i", { style: `left: ${low}%; width: ${high - low}%` });
  return h("span", { class: "range", "aria-hidden": "true" }, span, h("b", { style: `left: ${centre}%` }));
}

function filteredRows(columns, size, query) {
  if (!query.trim()) return d3.range(size);
  const texts = columns.filter((column) => !isKnown(column.digits));
  const matches = matcher(query);
  return d3.range(size).filter((row) => matches(texts.map((column) => column.values[row] ?? "").join(" ")));
}

/** `sort` is a heading, with a minus before it for the reverse. Empty cells come last either way. */
function sortedRows(rows, columns, sort) {
  const column = columns.find(({ heading }) => sort === heading || sort === `-${heading}`);
  if (!column) return rows;
  const values = column.order ?? column.values;
  const direction = sort === column.heading ? 1 : -1;
  const isText = !column.order && !isKnown(column.digits);
  const compare = isText ? new Intl.Collator("en", { numeric: true }).compare : d3.ascending;
  const known = rows.filter((row) => isShown(values[row])).sort((a, b) => direction * compare(values[a], values[b]));
  return known.concat(rows.filter((row) => !isShown(values[row])));
}

function downloadRows(name, columns, rows) {
  const flat = columns.flatMap(({ heading, values, upper }) =>
    upper ? [[`${heading} from`, values], [`${heading} to`, upper]] : [[heading, values]],
  );
  downloadCsv(name, [flat.map(([heading]) => heading), ...rows.map((row) => flat.map(([, values]) => values[row]))]);
}
