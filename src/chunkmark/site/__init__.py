"""Results for readers: the front page, its charts, asv's site and the export."""
