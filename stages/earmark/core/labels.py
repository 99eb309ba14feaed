"""The ways to label sound, and the labels with a meaning of their own."""

from typing import Literal

# One label for each clip; any number of labels for each clip; or labels with their times.
Task = Literal["clips", "tags", "events"]

BACKGROUND = "background"  # Whatever is none of the sounds to be found.
UNKNOWN = "unknown"  # The answer for silence, and for a sound unlike any class.
# Classes with these names are no events to detect, as in BirdNET.
BACKGROUND_NAMES = (BACKGROUND, UNKNOWN, "noise", "other", "silence")
