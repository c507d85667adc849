"""The operating system's side of the work: the cache, files, processes and programs."""
