"""The probe inside each Python process of a user's own command."""
