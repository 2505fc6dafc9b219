"""Adaptive gene picking: scores against a spread that follows average intensity."""
