"""`discover`: run generated workloads in two stacks, and report what changed."""
