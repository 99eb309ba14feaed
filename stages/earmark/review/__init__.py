"""Search by example, and the page on which users listen, label and retrain."""
