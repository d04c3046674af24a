// Loading the data. Each piece is either inside the page or a script in the folder beside it, and is loaded once.

const pieces = new Map();
const awaited = new Map();
window.itemlakeData = (name, value) => awaited.get(name)?.(value);

const embedded = (name) => JSON.parse(document.getElementById(`data-${name}`)?.textContent ?? "null");
const site = embedded("front");

class Missing extends Error {}

function load(name) {
  if (!pieces.has(name)) pieces.set(name, Promise.resolve(embedded(name) ?? loadScript(name)));
  return pieces.get(name);
}

function loadScript(name) {
  return new Promise((resolve, reject) => {
    awaited.set(name, resolve);
    const file = `itemlake-data/${name}.js`;
    const onerror = () => reject(new Missing(`${file} is missing. Keep that folder beside this page, or reload.`));
    document.head.append(h("script", { src: `${file}?${document.body.dataset.written}`, onerror }));
  });
}

/** The benchmark and metric that an address names. Without a metric, it is the benchmark's first. */
function cardAt(values) {
  const isNamed = (card) => card.benchmark === values.get("b") && [null, card.metric].includes(values.get("m"));
  const card = site.cards.find(isNamed);
  if (!card) throw new Missing(`This report has no benchmark called “${values.get("b") ?? ""}”.`);
  return card;
}

const hasItems = (card) => site.with_items.includes(card.stem);

/** A benchmark's items as columns, and its responses. */
async function itemsOf(card) {
  if (!hasItems(card)) throw new Missing(`This report has no items of ${card.title}.`);
  return new Items(card, await load(`${card.stem}-items`));
}

class Items {
  constructor(card, content) {
    Object.assign(this, { card, columns: content.items, grid: content.grid, units: content.units });
    this.hasTexts = content.has_texts;
    this.ids = content.items.item;
  }

  /** One item's values. */
  at(place) {
    return Object.fromEntries(Object.entries(this.columns).map(([name, values]) => [name, values[place]]));
  }

  /** A score from 0 (worst) to 1 (best), on the metric's own scale. */
  onScale(score) {
    const { minimum, maximum, higher_is_better } = this.grid.scale;
    return isKnown(score) ? minimum + (maximum - minimum) * (higher_is_better ? score : 1 - score) : null;
  }

  /** The same as a reader sees a mean: in points where the scale is 0 to 1. */
  shown(score) {
    return isKnown(score) ? this.units.factor * this.onScale(score) : null;
  }

  /** The score that the item's curve gives at an ability, or else the mean of all the models. */
  expected(place, ability) {
    const { discrimination, intercept, guessing, mean } = this.columns;
    if (!isKnown(ability) || !isKnown(intercept?.[place])) return mean[place];
    const floor = guessing?.[place] ?? 0;
    return floor + (1 - floor) / (1 + Math.exp(-discrimination[place] * ability - intercept[place]));
  }

  async text(place) {
    const texts = this.hasTexts && (await load(`${this.card.stem}-texts-${Math.floor(place / site.tile.items)}`));
    return texts ? texts[place % site.tile.items] : null;
  }

  async texts() {
    const columns = d3.range(this.hasTexts ? Math.ceil(this.ids.length / site.tile.items) : 0);
    return (await Promise.all(columns.map((column) => load(`${this.card.stem}-texts-${column}`)))).flat();
  }

  /** One model's scores and answers, by item. */
  ofModel(row) {
    return this.cells("scores", this.ids.map((_, column) => [row, column]));
  }

  /** One item's scores and answers, or with "sources" its files and places, by model. */
  ofItem(column, kind = "scores") {
    return this.cells(kind, this.grid.models.map((_, row) => [row, column]));
  }

  /** By layer, the value of each of these cells. */
  async cells(kind, wanted) {
    const { models: height, items: width } = site.tile;
    const tileOf = ([row, column]) => `${kind}-${Math.floor(row / height)}-${Math.floor(column / width)}`;
    const tiles = d3.group(d3.range(wanted.length), (place) => tileOf(wanted[place]));
    const found = {};
    const read = async ([name, places]) => {
      for (const [layer, packed] of Object.entries(await load(`${this.card.stem}-${name}`))) {
        const codes = await unpacked(packed);
        found[layer] ??= new Array(wanted.length).fill(null);
        for (const place of places) {
          const [row, column] = wanted[place];
          const ownWidth = Math.min(width, this.ids.length - column + (column % width));
          found[layer][place] = packed.values[codes[(row % height) * ownWidth + (column % width)] - 1] ?? null;
        }
      }
    };
    await Promise.all([...tiles].filter(([name]) => this.grid.tiles.includes(name)).map(read));
    return found;
  }
}

async function unpacked({ codes, width }) {
  const bytes = Uint8Array.from(atob(codes), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array }[width](await new Response(stream).arrayBuffer());
}

/** A model's row of each leaderboard that it is on, the capability index first. */
function standingsOf(directory, name) {
  const model = directory.names.indexOf(name);
  const cards = d3.sort(site.cards, (card) => !card.is_index, (card) => card.title);
  return cards.flatMap((card) => {
    const board = directory.standings[card.stem];
    const row = board?.rows.model.indexOf(model) ?? -1;
    if (row < 0) return [];
    const own = Object.fromEntries(Object.entries(board.rows).map(([column, values]) => [column, values[row]]));
    const among = board.rows.component.filter((component) => component === own.component).length;
    const leader = directory.names[board.rows.model[board.rows.component.indexOf(own.component)]];
    return [{ ...own, card, among, leader, digits: board.digits }];
  });
}
