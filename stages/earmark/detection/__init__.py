"""From scores over time to events."""
