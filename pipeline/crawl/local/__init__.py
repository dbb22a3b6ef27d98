"""A crawl by one process, all of which lies in one SQLite file."""
