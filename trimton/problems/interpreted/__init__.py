"""A fault or a wrong result that the checking interpreter found, where there is no card."""
