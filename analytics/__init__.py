"""Statistics: arrays in, frozen dataclasses out. No database, files or printing."""
