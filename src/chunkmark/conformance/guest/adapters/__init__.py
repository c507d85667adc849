"""The adapters written in Python; docs/adapters.md has their protocol."""
