// One question: a sound to see and hear, and a key for each answer.

import { extentOf } from "./api.js";
import { button, fill, h } from "./dom.js";
import { clock, fileName } from "./format.js";
import { dot, pickClass } from "./picker.js";
import { preload } from "./player.js";
import { labels } from "./project.js";
import { go } from "./routes.js";
import { settingsFor, Spectrogram } from "./spectrogram.js";
import { loadTiles } from "./tiles.js";

const NUMBER_KEYS = 9;
const MIN_CONTEXT_SAMPLES = 16_000;

/** A card's span, and the view that shows it with some of what surrounds it. */
async function framed({ file, start_s, end_s }) {
  const { duration_s, sample_rate } = await extentOf(file);
  const span = { file, start_s: start_s ?? 0, end_s: end_s ?? duration_s };
  const margin_s = Math.max((span.end_s - span.start_s) / 2, MIN_CONTEXT_SAMPLES / sample_rate);
  const times = {
    start_s: Math.max(span.start_s - margin_s, 0),
    end_s: Math.min(span.end_s + margin_s, duration_s),
  };
  return { span, view: { file, duration_s, sample_rate, ...times } };
}

export class Card {
  keys = {};
  #card = null;
  #span = null;
  #spectrogram = new Spectrogram(() => this.#span);
  #question = h(".question");
  #answers = h(".answers");
  #skip = h("div");
  #tip = h("span.quiet", "Judge the bright part. For a sliver at its edge, say Unsure.");
  element = h(
    ".card",
    this.#question,
    this.#spectrogram.element,
    h(
      ".row.spread",
      h(".row", this.#spectrogram.playButton, this.#skip, this.#tip),
      this.#spectrogram.settings,
    ),
    this.#answers,
  );

  constructor() {
    const spectrogram = this.#spectrogram;
    spectrogram.onchange = () =>
      fill(spectrogram.layer, h(".spotlight", spectrogram.placed(this.#span)));
  }

  async show(deck) {
    const [card, next] = deck.cards;
    if (card !== this.#card) {
      this.#card = card;
      this.#ask(card, deck);
      const { span, view } = await framed(card);
      if (card !== this.#card) return;
      this.#span = span;
      this.#spectrogram.open(view);
      this.#spectrogram.play(span);
    }
    if (next) this.#preload(next).catch(() => {}); // Any error is shown when its turn comes.
  }

  forget() {
    [this.#card, this.keys] = [null, {}];
  }

  async #preload(card) {
    const { span, view } = await framed(card);
    const { band, slowdown } = settingsFor(view.sample_rate);
    const tiles = loadTiles({ ...view, band }, this.#spectrogram.plot.clientWidth || 1);
    await Promise.all([tiles, preload(span, slowdown)]);
  }

  #ask(card, deck) {
    const doubted = deck.queue === "suspects";
    const classes = labels().length > NUMBER_KEYS ? card.guesses : labels();
    // With one class, a random draw can be asked about it without leading the listener.
    const asked = card.label ?? (classes.length === 1 ? classes[0] : null);
    const also = new Set();
    const is = (label) => {
      const present = [...new Set([...also, label])].filter((own) => own || !also.size);
      const denied = doubted && !present.includes(asked) ? [[asked, "absent"]] : [];
      return deck.answer([...denied, ...present.map((own) => [own, "present"])]);
    };
    this.keys = { " ": this.#spectrogram.toggle };
    const answer = (key, text, action, kind) => {
      this.keys[key.toLowerCase()] = action;
      return button(text, action, { key, kind });
    };
    const choice = (label, number) => {
      const element = answer(`${number + 1}`, h("span", dot(label), label), ({ shiftKey }) => {
        if (!shiftKey) return is(label);
        element.ariaPressed = !also.delete(label) && Boolean(also.add(label));
      });
      return element;
    };
    const other = async () => {
      const label = await pickClass("What is this sound?");
      if (label) await is(label);
    };
    const no = () => (card.label ? deck.answer([[asked, "absent"]]) : is(""));
    const unsure = () => deck.answer([[card.label ?? "", "unsure"]]);
    fill(
      this.#answers,
      h(
        ".row.verdicts",
        asked && answer("Y", "Yes", () => is(asked), "yes"),
        asked && answer("N", "Not this", no, "no"),
        !asked && classes.map(choice),
        !asked && answer("0", "None of these", () => is("")),
        answer("U", "Unsure", unsure),
      ),
      h(
        ".row.others",
        asked && classes.length > 1 && [h("span.quiet", "Or it is"), ...classes.map(choice)],
        asked && classes.length > 1 && answer("0", "None of these", () => is("")),
        answer("O", "Another class", other),
      ),
    );
    this.#tip.hidden = card.start_s === null;
    fill(this.#skip, answer("S", "Skip", () => deck.skip()));
    fill(this.#question, h("h2", wording(card, asked, doubted)), whereabouts(card));
  }
}

function wording(card, asked, doubted) {
  if (!asked) return "Which sound is this?";
  const name = h("span.named", dot(asked), asked);
  const instead = card.guesses[0];
  if (!doubted || instead === asked) return ["Is this ", name, "?"];
  return ["Is this really ", name, "?", h("span.quiet", ` It sounds more like ${instead}.`)];
}

function whereabouts({ file, start_s, label }) {
  const place = fileName(file) + (start_s === null ? "" : ` at ${clock(start_s)}`);
  const open = () => go("recordings", { file, at: start_s });
  return h(
    ".row",
    label === null && h("span.badge", "Drawn at random, for the fair test"),
    button(place, open, { kind: "link", title: "Open the recording here" }),
  );
}
