// The cards of one queue. The next is at hand before it is needed, and fresher ones replace it.

import { get } from "./api.js";
import { save } from "./project.js";

const AHEAD = 6;

const keyOf = ({ file, start_s, end_s }) => JSON.stringify([file, start_s, end_s]);

export class Deck {
  cards = []; // The first is on show.
  loaded = false;
  answered = 0;
  #pending = new Set(); // Answered, but perhaps not yet saved when the server picked the cards.
  #skipped = new Set();
  #asked = 0;

  constructor(queue, label, onchange) {
    Object.assign(this, { queue, label, onchange });
  }

  async load() {
    const turn = ++this.#asked;
    const passed = new Set([...this.#pending, ...this.#skipped]);
    const { queue, label } = this;
    const fresh = await get("cards", { queue, label, count: Math.min(AHEAD + passed.size, 200) });
    if (turn !== this.#asked) return;
    const shown = this.cards.slice(0, 1);
    for (const key of [...shown.map(keyOf), ...this.#pending, ...this.#skipped]) passed.add(key);
    this.cards = [...shown, ...fresh.filter((card) => !passed.has(keyOf(card)))];
    this.loaded = true;
    this.onchange();
  }

  skip() {
    this.#skipped.add(keyOf(this.#next()));
    return this.load();
  }

  /** Give the card on show its [label, answer] pairs, and move on at once. */
  async answer(pairs) {
    this.#pending.add(keyOf(this.cards[0]));
    this.answered += 1;
    const card = this.#next();
    const { file, start_s, end_s, chosen_by } = card;
    const add = pairs.map(([label, answer]) => ({ file, start_s, end_s, label, answer, chosen_by }));
    const putBack = () => {
      this.answered -= 1;
      this.cards = [card, ...this.cards.filter((other) => keyOf(other) !== keyOf(card))];
      this.onchange();
    };
    try {
      await save("verdicts", { add }, { onundo: putBack });
    } catch (error) {
      putBack();
      throw error;
    } finally {
      this.#pending.delete(keyOf(card));
    }
    await this.load();
  }

  #next() {
    const card = this.cards.shift();
    this.#asked += 1; // Cards that were asked for before now may hold this one.
    this.loaded = this.cards.length > 0;
    this.onchange();
    return card;
  }
}
