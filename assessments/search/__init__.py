"""Interactive searches by topic authors and assessors."""
