// Drawing a chart with Observable Plot. display/plots.py describes what a chart holds.

const DASHES = { solid: null, dashed: "6 4", dotted: "2 3" };
const GLYPHS = { circle: "●", times: "✕", square: "■", diamond: "◆", triangle: "▲", star: "★", plus: "✚" };
const LETTER_WIDTH = 6.4;
// Of a crowd of points, those that fall on one spot of this many pixels are drawn once.
const CROWD = 2000;
const SPOT = 3;
const POINTER_REACH = 30;

function figure({ title, plot, origin }, card) {
  const canvas = h("div", { class: "canvas" });
  let drawnWidth = 0;
  // It is drawn once it has a width, which a folded section's charts do not.
  new ResizeObserver(() => {
    const width = canvas.clientWidth;
    if (!width || width === drawnWidth || !plot.marks.length) return;
    drawnWidth = width;
    requestAnimationFrame(() => fill(canvas, explorable(drawn(plot, width), title, plot, card)));
  }).observe(canvas);
  if (plot.marks.length) canvas.style.minHeight = `${plot.y.names ? 20 * plot.y.names.length + 50 : 300}px`;
  const caption = h("figcaption", {}, plot.reading, origin && h("span", { class: "origin" }, `From ${origin}.`));
  return h("figure", {}, h("h3", {}, title), legend(plot), canvas, caption);
}

function legend(plot) {
  const labelled = plot.marks.filter((mark) => mark.label && (mark.x ?? mark.y).length);
  const entries = [...new Map(labelled.map((mark) => [mark.label, mark])).values()].map(({ kind, style, label }) => {
    const stroke = { boxes: "█", segments: "┃", dots: "" }[kind] ?? { solid: "━", dashed: "╍", dotted: "┅" }[style.dashes];
    const colour = `color: ${style.colour}; opacity: ${kind === "boxes" ? style.opacity : 1}`;
    return h("span", {}, h("span", { style: colour, "aria-hidden": "true" }, stroke, GLYPHS[style.symbol]), ` ${label}`);
  });
  return entries.length > 0 && h("p", { class: "legend" }, entries);
}

function drawn(plot, width) {
  const rows = plot.y.names?.map(String);
  const labelWidth = rows ? LETTER_WIDTH * d3.max(rows, (name) => name.length) + 12 : 50;
  // A name is never cut to fit the margin. It goes above its row.
  const namesAbove = rows && labelWidth > 0.45 * width;
  const x = scaleOf(plot.x, plot.marks.flatMap((mark) => [mark.x ?? [], mark.x2 ?? []]));
  const y = rows
    ? { domain: [rows.length - 0.4, namesAbove ? -0.9 : -0.6], axis: null }
    : scaleOf(plot.y, plot.marks.flatMap((mark) => [mark.y ?? [], mark.y2 ?? []]));
  const isScattered = rows && d3.sum(plot.marks, (mark) => mark.names?.length) > 2 * rows.length;
  const height = rows ? rows.length * (isScattered ? 48 : namesAbove ? 36 : 20) + 56 : 300;
  const placing = namesAbove ? { textAnchor: "start", dy: -11, stroke: "white", fill: "currentColor" } : { textAnchor: "end", dx: -6 };
  const names = rows && Plot.text(rows, { y: (_, row) => row, frameAnchor: "left", fontSize: 11, ...placing });
  return Plot.plot({
    width,
    height,
    marginLeft: namesAbove ? 12 : labelWidth,
    marginTop: rows ? 6 : 26,
    marginBottom: plot.x.title ? 44 : 34,
    marginRight: 18,
    style: { fontSize: "12px", fontFamily: "inherit", overflow: "visible" },
    x: { ...x, ticks: Math.max(3, (width - (namesAbove ? 0 : labelWidth)) / 90), labelAnchor: "center", labelOffset: 38 },
    y: rows ? y : { ...y, ticks: 6, grid: true, labelAnchor: "top" },
    marks: [rows && Plot.ruleY(d3.range(rows.length), { stroke: "#e9ebee" }), plot.marks.map((mark) => layerOf(namesAbove ? slimmed(mark) : mark, x.domain, y.domain, width)), names],
  });
}

/** Bars leave room for the names above them. */
function slimmed(mark) {
  if (mark.kind !== "boxes" || !mark.x) return mark;
  const towards = (own, other) => own.map((end, place) => end + (other[place] - end) / 3);
  return mark.y ? { ...mark, y: towards(mark.y, mark.y2), y2: towards(mark.y2, mark.y) } : mark;
}

function scaleOf(axis, columns) {
  const isLog = axis.kind === "log";
  const values = columns.flat().filter((value) => isKnown(value) && (!isLog || value > 0));
  const [least, most] = d3.extent(values, isLog ? Math.log : Number);
  const margin = 0.04 * (most - least) || 0.5;
  const [low, high] = [least - margin, most + margin].map(isLog ? Math.exp : Number);
  return {
    type: { log: "log", date: "utc" }[axis.kind] ?? "linear",
    domain: [axis.low ?? low, axis.high ?? high],
    label: axis.title || null,
    labelArrow: "none",
    tickFormat: { share: "~%", log: ",~g" }[axis.kind],
  };
}

function layerOf(mark, xEnds, yEnds, width) {
  const { colour, symbol, dashes, width: thickness, opacity } = mark.style;
  const stroke = { stroke: colour, strokeWidth: thickness, strokeOpacity: opacity, strokeDasharray: DASHES[dashes], clip: true };
  const shade = { fill: colour, fillOpacity: opacity, clip: true };
  const { x, y, x2, y2 } = mark;
  const all = d3.range((x ?? y).length);
  const dots = (places, size) => {
    const paint = ["times", "plus"].includes(symbol) ? { stroke: colour } : { fill: colour, fillOpacity: Math.max(opacity, 0.4) };
    return Plot.dot(places, { x: (place) => x[place], y: (place) => y[place], symbol, r: 0.7 * size, ...paint });
  };
  switch (mark.kind) {
    case "dots":
      return dots(all.length > CROWD ? thinned(mark, xEnds, yEnds, width) : all, thickness);
    case "line":
    case "steps":
      return [Plot.line(all, { x, y, curve: mark.kind === "steps" ? "step-after" : "linear", ...stroke }), symbol && dots(all, 4)];
    case "segments":
      return Plot.link(all, { x1: x, y1: y, x2, y2, ...stroke });
    case "band":
      return Plot.areaY(all, { x, y1: y, y2, ...shade });
    case "rule":
      return x ? Plot.ruleX(x, stroke) : Plot.ruleY(y, stroke);
    default:
      return Plot.rect(all, { x1: x ?? (() => xEnds[0]), x2: x2 ?? (() => xEnds[1]), y1: y ?? (() => yEnds[0]), y2: y2 ?? (() => yEnds[1]), ...shade });
  }
}

function thinned({ x, y }, xEnds, yEnds, width) {
  const across = d3.scaleLinear(xEnds, [0, width / SPOT]);
  const down = d3.scaleLinear(yEnds, [0, 300 / SPOT]);
  return [...new Map(x.map((_, place) => [1000 * Math.round(across(x[place])) + Math.round(down(y[place])), place])).values()];
}

/** The chart is one stop for the Tab key. The pointer or the arrow keys choose a point, and a click or Enter follows it. */
function explorable(svg, title, plot, card) {
  const points = namedPoints(plot, svg);
  svg.ariaHidden = "true";
  if (!points.length) return h("div", { role: "img", "aria-label": title }, svg);
  const ring = h("span", { class: "ring", hidden: true });
  const tip = h("div", { class: "tip", role: "status" });
  const hrefOfPoint = ({ name }) => (plot.leads_to === "benchmark" ? benchmarkHref(name) : hrefs[plot.leads_to]?.(card, name));
  let chosen = -1;

  function choose(place) {
    if (place === chosen) return;
    chosen = place;
    const point = points[place];
    ring.hidden = !point;
    if (!point) return void fill(tip);
    const href = hrefOfPoint(point);
    fill(tip, href ? h("a", { href, tabindex: -1 }, point.name) : h("b", {}, point.name), h("br"), valuesOf(point, plot));
    ring.style.cssText = `left: ${point.left}px; top: ${point.top}px`;
    const left = Math.max(0, Math.min(point.left - tip.offsetWidth / 2, frame.clientWidth - tip.offsetWidth));
    tip.style.cssText = `left: ${left}px; top: ${point.top - tip.offsetHeight - 12}px`;
  }
  function nearest(event) {
    const [left, top] = d3.pointer(event, frame);
    const distance = (point) => Math.hypot(point.left - left, point.top - top);
    const place = d3.minIndex(points, distance);
    return distance(points[place]) <= POINTER_REACH ? place : -1;
  }
  const follow = () => points[chosen] && hrefOfPoint(points[chosen]) && location.assign(hrefOfPoint(points[chosen]));
  function onkeydown(event) {
    const steps = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, Home: -Infinity, End: Infinity };
    if (event.key === "Enter") follow();
    else if (event.key === "Escape") choose(-1);
    else if (event.key in steps) choose(Math.min(Math.max(chosen + steps[event.key], 0), points.length - 1));
    else return;
    event.preventDefault();
  }
  const frame = h(
    "div",
    {
      class: "frame",
      tabindex: 0,
      role: "group",
      "aria-label": `${title}. The arrow keys go from point to point.`,
      onkeydown,
      onfocus: () => frame.matches(":focus-visible") && choose(Math.max(chosen, 0)),
      onblur: () => choose(-1),
      onpointermove: (event) => event.pointerType === "mouse" && choose(nearest(event)),
      onpointerleave: (event) => event.pointerType === "mouse" && choose(-1),
      // A finger cannot hover, so its first tap names the point.
      onclick: (event) => (tip.contains(event.target) || nearest(event) === chosen ? follow() : choose(nearest(event))),
    },
    svg,
    ring,
    tip,
  );
  return frame;
}

function benchmarkHref(name) {
  const card = site.cards.find((card) => card.benchmark === name || name.startsWith(`${card.benchmark}/`));
  return card && hrefs.benchmark(card);
}

/** In the order of the arrow keys: down the rows, or from left to right. A bar's point is at its end. */
function namedPoints(plot, svg) {
  const [across, down] = ["x", "y"].map((axis) => svg.scale(axis).apply);
  const points = plot.marks.filter((mark) => mark.names).flatMap((mark) =>
    mark.names.map((name, place) => {
      const isBar = mark.kind === "boxes";
      const x = (isBar ? mark.x2 : mark.x)[place];
      const y = isBar ? (mark.y[place] + mark.y2[place]) / 2 : mark.y[place];
      return { name: String(name), label: mark.label, x, y, left: across(x), top: down(y) };
    }),
  );
  const known = points.filter(({ x, y }) => isKnown(x) && isKnown(y));
  return d3.sort(known, (point) => (plot.y.names ? Math.round(point.y) : 0), (point) => point.left);
}

function valuesOf(point, plot) {
  const formats = { share: d3.format(".1%"), date: d3.utcFormat("%Y-%m-%d") };
  const said = (axis, value) => [axis.title, (formats[axis.kind] ?? d3.format(",.3~r"))(value)].filter(Boolean).join(": ");
  const row = plot.y.names?.[Math.round(point.y)];
  const height = plot.y.names ? row !== point.name && row : said(plot.y, point.y);
  return [said(plot.x, point.x), height].filter(Boolean).join(" · ");
}
