"""The built-in datasets, and how to fetch them."""
