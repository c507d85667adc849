"""Running workloads inside stacks: the worker, the pool of workers, and the schedules."""
