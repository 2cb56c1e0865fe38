"""A script on the simulated GPU, with its launches executed by the checking interpreter."""
