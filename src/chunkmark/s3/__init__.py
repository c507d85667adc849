"""The released address of `Network`, which `chunkmark.sweep` takes."""
