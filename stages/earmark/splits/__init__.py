"""Folds that keep each group on one side."""
