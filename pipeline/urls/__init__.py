"""Canonical keys for URLs, and the MapReduce job that keeps one URL a key."""
