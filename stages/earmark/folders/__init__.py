"""Users' own recordings, with their labels in folder names, a table or annotation files."""
