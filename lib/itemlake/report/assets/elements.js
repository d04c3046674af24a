// Building elements and formatting numbers. Text is only ever added as text, never as markup.

/** An element. Attributes that start with "on" are listeners. Children may be nested lists, and empty ones are left out. */
function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (isShown(value)) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isShown));
  return element;
}

const isShown = (value) => value !== null && value !== undefined && value !== false && value !== "";
const isKnown = (value) => value !== null && value !== undefined && !Number.isNaN(value);
const pick = (values, places) => places.map((place) => values?.[place]);
const placesWhere = (values, test) => d3.range(values.length).filter((place) => test(values[place], place));

function number(value, digits = 0) {
  return isKnown(value) ? d3.format(`,.${digits}f`)(value) : "";
}

function signed(value, digits) {
  return d3.format(`+,.${digits}f`)(value);
}

function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** A test of whether a text has all the words of a query, in any letter case. */
function matcher(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => {
    const lower = text.toLowerCase();
    return words.every((word) => lower.includes(word));
  };
}

/** Text that a spreadsheet would run as a formula gets an apostrophe, as in every CSV file that itemlake writes. */
function downloadCsv(name, rows) {
  const inert = (value) => (typeof value === "string" && /^[=+\-@\t\r]/.test(value) ? `'${value}` : value);
  const text = d3.csvFormatRows(rows.map((row) => row.map(inert)));
  const address = URL.createObjectURL(new Blob(["\ufeff", text, "\n"], { type: "text/csv" }));
  h("a", { href: address, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
