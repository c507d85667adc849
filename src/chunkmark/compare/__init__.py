"""`chunkmark compare` and `chunkmark blame`: whether two stacks differ, and which release did it."""
