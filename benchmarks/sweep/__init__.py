"""`trimton sweep` on real libraries."""
