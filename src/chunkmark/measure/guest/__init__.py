"""Scripts that run inside a stack, and import nothing of Chunkmark's."""
