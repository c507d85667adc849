"""The nightly, in stages: plan, work, store, report and deploy.

The first two install new releases, and may not write to the repository. The others may write, so they
install nothing and check every job's output before they use it.
"""
