"""The query log: read, cut into days, cleaned of automated traffic, and normalized."""
