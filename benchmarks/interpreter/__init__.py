"""Run-time faults without a card."""
