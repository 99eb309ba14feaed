"""Classifiers, their training and their storage."""
