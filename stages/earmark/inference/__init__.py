"""Trained models at work: the calls behind `predict`, `detect` and `evaluate`."""
