"""Readers that turn the files people have into the forms of `model`."""
