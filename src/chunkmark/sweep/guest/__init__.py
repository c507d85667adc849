"""The part of a sweep that runs inside a stack. It imports nothing of Chunkmark's."""
