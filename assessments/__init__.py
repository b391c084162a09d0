"""Pools, assignments, judgments and adjudication."""
