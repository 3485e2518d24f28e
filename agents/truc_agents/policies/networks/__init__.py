"""Torch networks: the built-in models, and building and playing any module. It needs torch."""
