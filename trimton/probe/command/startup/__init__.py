"""Goes first on a command's PYTHONPATH, so it holds nothing else."""
