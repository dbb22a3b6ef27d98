"""The shard indexes."""

from tasks.stage import Stage


class Indexes(Stage):
    name = "indexes"
