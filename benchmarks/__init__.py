"""The measurements behind docs/performance.md. Run all with `make bench`."""
