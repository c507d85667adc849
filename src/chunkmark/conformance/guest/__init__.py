"""Guest code: it runs inside a stack or on Node.js, and imports no host code."""
