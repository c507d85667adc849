"""Running workloads in stacks, and keeping what they yield."""
