import os

# No figure depends on GitHub. The commands and workers that a benchmark starts inherit this.
os.environ.setdefault("TRIMTON_COMMITS_API", "off")
