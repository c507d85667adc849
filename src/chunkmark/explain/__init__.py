"""`explain`: what the code of two stacks does differently in one workload."""
