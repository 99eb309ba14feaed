"""Trained models at work: classify, detect and export."""
