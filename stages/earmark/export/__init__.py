"""A model as one file, from waveform to probabilities."""
