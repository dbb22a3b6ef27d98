"""The Luigi tasks, the build store and the command line."""
