"""The files in which users keep their environments, from their text to a stack's pins."""
