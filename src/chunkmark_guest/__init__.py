"""Guest code, which runs inside a stack and imports nothing from the `chunkmark` package."""
