"""Held-out scores, and the figures drawn from them."""
