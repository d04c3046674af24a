// Marking items keep, drop or rekey, one after another, by keyboard.

async function reviewView(values) {
  const card = cardAt(values);
  const items = await itemsOf(card);
  const marks = new Marks(card);
  const marked = marks.all;
  const queue = inReviewOrder(items);
  const firstOpen = queue.find((place) => !marked.has(items.ids[place]) && !items.columns.verdict?.[place]) ?? queue[0];
  const place = values.has("id") ? placeOfItem(items, values.get("id")) : firstOpen;
  const item = items.at(place);
  const position = queue.indexOf(place);
  const mark = marked.get(item.item);

  const key = h("input", { id: "new-key", value: mark?.key ?? item.leading_wrong_answer, autocomplete: "off", required: true });
  const note = h("input", { id: "note", value: mark?.note, autocomplete: "off" });
  // The address is replaced, so that Back leaves the review and does not retrace it.
  const step = (by) => {
    amendAddress({ id: items.ids[queue[position + by] ?? place] });
    render();
  };
  const decide = (verdict) => {
    marks.set(item.item, verdict && { verdict, key: verdict === "rekey" ? key.value.trim() : null, note: note.value });
    step(verdict ? 1 : 0);
  };
  const commands = [
    ["k", "Keep", () => decide("keep")],
    ["d", "Drop", () => decide("drop")],
    ["r", "Rekey", () => key.select()],
    ["n", "Note", () => note.focus()],
    ["u", "Unmark", () => decide(null)],
    ["ArrowLeft", "Previous", () => step(-1)],
    ["ArrowRight", "Next", () => step(1)],
  ];
  const keyName = (pressed) => ({ ArrowLeft: "←", ArrowRight: "→" })[pressed] ?? pressed;
  const buttons = commands.map(([pressed, label, onclick]) =>
    h("button", { type: "button", id: `do-${label}`, "data-key": pressed, onclick }, label, " ", h("kbd", {}, keyName(pressed))),
  );
  const onsubmit = (event) => {
    event.preventDefault();
    document.activeElement.blur();
    decide("rekey");
  };
  key.oninput = () => key.setCustomValidity(!key.value.trim() || key.value.trim() === item.key ? "Give a key other than the present one." : "");
  note.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    note.blur();
    if (mark) marks.set(item.item, { ...mark, note: note.value });
  };

  const state = mark ? `You marked it ${mark.verdict}${mark.key ? ` to ${mark.key}` : ""}.` : "Not marked.";
  return [
    crumbs(card, link(hrefs.items(card), "Items")),
    heading("Review"),
    h("p", { id: "progress", role: "status" }, `Item ${number(position + 1)} of ${number(queue.length)}. ${state} ${number(marked.size)} marked in all.`),
    h("div", { class: "controls" }, buttons),
    h("div", { class: "picker" }, h("form", { onsubmit }, h("label", {}, "New key, then Enter", key), h("button", {}, "Save key")), h("label", {}, "Note", note)),
    h("h2", {}, link(hrefs.item(card, item.item), item.item)),
    await itemBody(items, place, items.grid && (await items.ofItem(place))),
    marked.size > 0 && section("Your marks", markTable(card, marks)),
  ];
}

function markTable(card, marks) {
  const entries = [...marks.all].reverse();
  const of = (name) => entries.map(([, mark]) => mark[name]);
  const columns = [
    { heading: "Item", values: entries.map(([item]) => item), href: (row) => hrefs.review(card, entries[row][0]) },
    { heading: "Verdict", values: of("verdict") },
    { heading: "New key", values: of("key") },
    { heading: "Note", values: of("note"), is_prose: true },
  ];
  return [
    actions(h("button", { type: "button", class: "main", onclick: () => marks.download() }, "Download verdicts.csv")),
    quiet("The marks are kept in this browser only. To put them in the lake, run ", h("code", {}, "itemlake review verdicts.csv"), "."),
    table({ name: "marks", columns }, card),
  ];
}
