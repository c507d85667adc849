"""The types that the whole program shares. Nothing here reads a file or starts a process."""
