"""The commits between two builds: which are suspects, and which one `git bisect` proves."""
