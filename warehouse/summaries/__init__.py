"""What is stored under a name, in words and short tables."""
