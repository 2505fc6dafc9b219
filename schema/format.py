"""What a warehouse file is, without the cost of importing its tables."""

FORMAT_VERSION = 1

# The schema behind the public views. No one names a file this, which would make names ambiguous.
STORE = "_store"

# Clients in R and in GUIs lag behind the Python package, so files are written for this release.
OLDEST_DUCKDB = "v1.4.0"
