"""Every read and write of stored results, findings and records."""
