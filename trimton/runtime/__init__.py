"""Failures that only a real GPU shows: crashes, sanitizer errors, hangs and wrong results."""
