"""A crawl by many workers. Redis holds the URLs, and each worker's folder the pages it read."""
