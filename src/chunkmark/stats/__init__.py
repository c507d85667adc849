"""Pure functions over numbers: intervals, verdicts, steps, ties and searches."""
