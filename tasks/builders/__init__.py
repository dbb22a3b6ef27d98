"""What each stage does when it runs: read its inputs, call `pipeline`, and write its tables."""
