"""How good the quick model is at each class, by the examples that it did not choose."""

from typing import NamedTuple

import numpy as np

from earmark.review.head import THRESHOLD, Head

MIN_GROUPS = 3  # One to learn from, one to validate on and one to test on.
MIN_OTHERS = 10


class Quality(NamedTuple):
    """Counts over the fair examples, each scored by a head that saw nothing of its group."""

    examples: int
    groups: int  # Those that the examples come from.
    others: int  # Fair examples of anything else.
    found: int
    false_alarms: int

    def needs(self, by_recording: bool) -> str | None:
        """What to do if the counts are too small. `by_recording` if each is a group of its own."""
        if more := max(MIN_GROUPS - self.groups, 0):
            place = "recording{s}" if by_recording else "site{s} or outing{s}"
            return f"mark an example yourself from {more} more {place.format(s='s' * (more > 1))}"
        if more := max(MIN_OTHERS - self.others, 0):
            return f"label {more} more of any other sound, as in the Fair test queue"
        return None


def judge(head: Head) -> dict[str, Quality]:
    examples = head.examples
    if not examples.labels:
        return {}
    scores = head.held_out
    # Where every example has one label, the answer is the best class, as it is after training.
    one_each = len(examples.labels) > 1 and (examples.present.sum(axis=1) == 1).all()
    said = scores == scores.max(axis=1, keepdims=True) if one_each else scores > THRESHOLD
    qualities = {}
    for column, label in enumerate(examples.labels):
        own = examples.fair & examples.present[:, column]
        others = examples.fair & examples.known[:, column] & ~own
        qualities[label] = Quality(
            examples=int(own.sum()),
            groups=len(np.unique(examples.groups[own])),
            others=int(others.sum()),
            found=int(said[own, column].sum()),
            false_alarms=int(said[others, column].sum()),
        )
    return qualities
