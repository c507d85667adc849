"""Paired comparison, step search, blame and profiles."""
