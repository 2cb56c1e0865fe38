"""Writes live objects back out as source code."""
