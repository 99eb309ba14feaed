"""Recordings: finding them, checking them, and telling which share a source."""
