"""The published pages: the dashboard, its charts and asv's site."""
