"""Compares Tarry with other array libraries. See docs/performance.md."""
