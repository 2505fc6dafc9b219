"""The `arrayhouse` command: parse, call `Warehouse`, print."""
