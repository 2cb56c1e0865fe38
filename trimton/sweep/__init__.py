"""Compiles every kernel of a program on every GPU and release of a matrix."""
