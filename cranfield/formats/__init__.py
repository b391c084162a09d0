"""Readers and writers of runs, qrels, topics and documents."""
