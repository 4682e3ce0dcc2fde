"""The benchmark. See docs/performance.md."""
