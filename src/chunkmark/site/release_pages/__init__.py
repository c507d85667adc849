"""A page for each release, their index, and the feed. They show what is stored, and measure nothing."""
