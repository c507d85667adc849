"""The nightly, in four stages: plan, work, store and report.

The first two install new releases, and may not write to the repository. The last two may write, so they
install nothing and check every job's output before they use it.
"""
