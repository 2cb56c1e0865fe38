"""Confines the fork server, and each trial more tightly still. docs/security.md describes the layers."""
