"""Tables, public views, the format version and migrations."""
