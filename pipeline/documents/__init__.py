"""The documents: read from any format into parts, with a catalog of those that count."""
