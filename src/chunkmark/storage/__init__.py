"""The S3 server, the proxy in front of it, and users' own buckets."""
