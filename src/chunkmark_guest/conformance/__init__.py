"""Our own conformance adapters, each of which runs as a module, and the script that makes their buckets."""
