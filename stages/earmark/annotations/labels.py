"""The one label with a meaning of its own."""

BACKGROUND = "background"  # Whatever is none of the sounds to be found.
