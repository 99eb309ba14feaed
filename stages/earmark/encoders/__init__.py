"""From samples to the arrays that models read."""
