"""Embeddings from pretrained encoders: Whisper, DINOv2 and a user's own file."""
