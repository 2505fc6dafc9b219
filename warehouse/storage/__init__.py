"""The warehouse file: opening it safely, and moving arrays in and out of its tables."""
