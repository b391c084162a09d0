"""Ranked retrieval: a run ranks documents, and assessors grade each document."""
