// The Review section: queues of sounds that wait for a verdict.

import { Card } from "./card.js";
import { Deck } from "./deck.js";
import { bar, button, fill, h, menu, placeholder } from "./dom.js";
import { count } from "./format.js";
import { stop } from "./player.js";
import { labels, project } from "./project.js";
import { go } from "./routes.js";

const UNLABELLED = "To take in more audio, run “earmark review” again with --audio and a folder.";
const QUEUES = {
  similar: {
    title: "Find more",
    about: "The sounds most like your examples. Start here with a new class.",
    empty: `Every sound has a label or a verdict. ${UNLABELLED}`,
  },
  teach: {
    title: "Teach",
    about: "The sounds that the model is least sure of, which teach it the most.",
    empty: `Every sound has a label or a verdict. ${UNLABELLED}`,
  },
  detections: {
    title: "Detections",
    about: "What the model believes it has found, the surest first.",
    empty: "The model is sure of nothing else. “Find more” goes on to its weaker guesses.",
  },
  suspects: {
    title: "Doubtful labels",
    about: "Labels that the model disagrees with. Your verdict overrides them; no file changes.",
    empty: "The model has no firm doubt about any label that you have not already checked.",
  },
  fair: {
    title: "Fair test",
    about: "Sounds drawn at random. They show how good the model is, which its own picks cannot.",
    empty: `Every sound has a label or a verdict. ${UNLABELLED}`,
  },
};

export function reviewSection() {
  const card = new Card();
  const [controls, about, tally, body] = [h(".row.spread"), h("span"), h("span"), h(".stage")];
  let deck = null;

  function waiting() {
    const { classes, analysis } = project.overview;
    if (!classes.length) {
      const text = "Mark a sound or two in a recording, and Earmark will find more like them.";
      const start = button("Open the recordings", () => go("recordings"), { kind: "primary" });
      return placeholder("Start with an example", text, start);
    }
    if (deck.cards.length) return null;
    if (analysis.busy && !analysis.ready) {
      const text = "This is done once. Meanwhile you can mark examples under Recordings.";
      return placeholder("Analysing the audio", text, bar(analysis.share, "Analysis"));
    }
    if (analysis.error) return placeholder("The audio could not be analysed", analysis.error);
    if (!deck.loaded) return placeholder("Choosing sounds", "", bar(null, "Choosing sounds"));
    return placeholder("Nothing left in this queue", QUEUES[deck.queue].empty);
  }

  function draw() {
    if (!body.isConnected) return;
    tally.textContent = deck.answered ? `${count(deck.answered, "verdict")} in this queue` : "";
    const instead = waiting();
    if (instead) return stop(), card.forget(), fill(body, instead);
    if (!card.element.isConnected) fill(body, card.element);
    card.show(deck);
  }

  function drawControls() {
    const { queue, label } = deck;
    const tabs = Object.entries(QUEUES).map(([name, { title }]) =>
      button(title, () => go("review", { queue: name, label }), { ariaPressed: name === queue }),
    );
    const classes = [[null, "All classes"], ...labels().map((own) => [own, own])];
    const choose = (own) => go("review", { queue, label: own });
    const narrows = queue !== "fair" && labels().length > 1;
    fill(controls, h(".tabs", tabs), narrows && menu("Class", classes, label, choose));
    about.textContent = QUEUES[queue].about;
  }

  return {
    element: h("section.panel.review", controls, h("p.row.spread.quiet", about, tally), body),
    show({ queue, label }) {
      if (!Object.hasOwn(QUEUES, queue)) ({ queue, label } = deck ?? { queue: "similar" });
      deck = new Deck(queue, labels().includes(label) ? label : null, draw);
      drawControls();
      draw();
      return deck.load();
    },
    update: () => (draw(), deck.cards.length > 1 || deck.load()),
    get keys() {
      return card.keys;
    },
  };
}
