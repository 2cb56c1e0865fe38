"""Python source as the search and the passes see it."""
