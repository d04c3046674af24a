// A reviewer's marks. They live in the browser until they are downloaded as the file that `itemlake review` takes.

class Marks {
  constructor(card) {
    this.benchmark = card.benchmark;
    this.name = JSON.stringify(["itemlake", site.lake, card.benchmark]);
  }

  /** By item: its verdict, new key, note and time. They are read anew each time, since another tab may add to them. */
  get all() {
    return new Map(JSON.parse(localStorage.getItem(this.name) ?? "[]"));
  }

  /** With no mark, the item's is removed. */
  set(item, mark) {
    const all = this.all;
    if (mark) all.set(item, { ...mark, time: new Date().toISOString() });
    else all.delete(item);
    localStorage.setItem(this.name, JSON.stringify([...all]));
  }

  download() {
    const rows = [...this.all].map(([item, mark]) => [this.benchmark, item, mark.verdict, mark.key, mark.note, mark.time]);
    downloadCsv("verdicts", [["benchmark", "item", "verdict", "new_key", "note", "time"], ...rows]);
  }
}
