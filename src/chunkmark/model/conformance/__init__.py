"""The types of conformance testing: the axes, a case, and its outcome for a writer and a reader."""
