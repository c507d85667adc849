"""Text, tables and pages as people read them."""
