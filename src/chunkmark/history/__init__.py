"""`chunkmark run`: recording workloads in many stacks."""
