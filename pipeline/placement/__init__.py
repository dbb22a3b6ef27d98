"""Which shard holds each document. `strategies.py` lists the ways to decide."""
