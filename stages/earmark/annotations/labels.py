"""The labels with a meaning of their own."""

BACKGROUND = "background"  # Whatever is none of the sounds to be found.
UNKNOWN = "unknown"  # The answer for silence, and for a sound unlike any class.
# Classes with these names are no events to detect, as in BirdNET.
BACKGROUND_NAMES = (BACKGROUND, UNKNOWN, "noise", "other", "silence")
