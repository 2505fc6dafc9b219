"""Analyses: each loads a job, computes it with the file released, and stores the result."""
