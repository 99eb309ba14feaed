"""A user's project: a DVC repository around their folder of audio."""
