"""Labelled audio in; a sound classifier and an honest account of it out."""
