"""Embeddings from the first layers of Whisper's audio encoder."""
