"""File readers, storage, runs, figures and reports, behind the `Warehouse` class."""
