"""Agreement between assessors and sources, adjudication, and scores under two qrels."""
