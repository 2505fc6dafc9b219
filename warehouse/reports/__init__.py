"""The HTML report: one self-contained page, written from stored results."""
