"""From a name to a lock to an environment."""
