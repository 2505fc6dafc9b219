class AnalysisError(ValueError):
    """The data cannot support the analysis; the message gives the cause and the remedy."""
