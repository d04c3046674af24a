for (const section of document.querySelectorAll(".listing")) {
  const rows = JSON.parse(section.querySelector("script").textContent);
  const [input, previous, next, count] = section.querySelectorAll("input, button, output");
  const body = section.querySelector("tbody"), blank = body.rows[0].cloneNode(true), size = body.rows.length;
  let matches = rows, first = 0, lines;

  function show() {
    const page = matches.slice(first, first + size);
    body.replaceChildren(...page.map(row => {
      const line = blank.cloneNode(true);
      row.forEach((text, at) => { line.cells[at].textContent = text; });
      return line;
    }));
    count.textContent = page.length ? `${first + 1}–${first + page.length} of ${matches.length.toLocaleString("en")}` : "Nothing matches";
    previous.disabled = first === 0;
    next.disabled = first + size >= matches.length;
  }

  input.addEventListener("input", () => {
    lines ??= rows.map(row => row.join(" ").toLowerCase());
    const words = input.value.toLowerCase().split(/\s+/);
    matches = rows.filter((_, at) => words.every(word => lines[at].includes(word)));
    first = 0;
    show();
  });
  previous.addEventListener("click", () => { first -= size; show(); });
  next.addEventListener("click", () => { first += size; show(); });
  section.querySelector(".controls").hidden = false;
  show();
}
