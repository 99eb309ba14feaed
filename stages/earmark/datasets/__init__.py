"""From raw audio to a study: clips with labels and groups."""
