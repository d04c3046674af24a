// Showing the view that the address names.

const VIEWS = new Map(
  Object.entries({ "": frontView, benchmark: benchmarkView, items: itemsView, item: itemView, model: modelView, pair: pairView, review: reviewView, search: searchView }),
);
const main = document.querySelector("main");
const searchBox = document.getElementById("search");
let latest = 0;

async function render() {
  const turn = ++latest;
  const { view, values } = address();
  const query = view === "search" ? (values.get("q") ?? "") : "";
  if (searchBox.value !== query) searchBox.value = query;
  main.ariaBusy = "true";
  const content = await (VIEWS.get(view) ?? frontView)(values).catch((error) => {
    if (!(error instanceof Missing)) console.error(error);
    return [crumbs(), heading(error instanceof Missing ? "Not found" : "This view failed"), h("p", {}, error.message)];
  });
  if (turn !== latest) return;

  // A control that the new view has too keeps the focus.
  const focused = document.activeElement?.id;
  fill(main, content);
  main.ariaBusy = null;
  document.title = `${main.querySelector("h1").textContent} · itemlake`;
  const kept = focused && document.getElementById(focused);
  (kept || main.querySelector("h1")).focus({ preventScroll: !kept });
  if (isKnown(history.state?.scroll)) scrollTo(0, history.state.scroll);
  else if (values.has("at")) showSection(values.get("at"));
  else if (!kept) scrollTo(0, 0);
}

function search() {
  const href = hrefOf("search", { q: searchBox.value });
  if (address().view === "search") history.replaceState(null, "", href);
  else history.pushState(null, "", href);
  render();
}

/** A key presses the button that names it, unless the reader is typing. */
function pressKey(event) {
  if (event.target.closest("input, select, .frame")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey || main.ariaBusy) return;
  const button = [...main.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === event.key);
  if (event.key !== "/" && !button) return;
  event.preventDefault();
  if (button) button.click();
  else searchBox.select();
}

history.scrollRestoration = "manual";
addEventListener("scrollend", () => main.ariaBusy || history.replaceState({ scroll: scrollY }, ""));
addEventListener("hashchange", render);
addEventListener("keydown", pressKey);
searchBox.addEventListener("input", search);
render();
