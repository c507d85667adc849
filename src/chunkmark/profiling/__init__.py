"""`chunkmark profile`: where a workload spends its time."""
