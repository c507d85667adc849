"""The S3 server, the emulators of other clouds, the proxy in front of them, and users' own buckets."""
