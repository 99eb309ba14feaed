"""What is said to be in the recordings, and the targets that follow from it."""
