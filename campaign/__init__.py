"""Accounts, teams, tracks, tasks, topics, collections, qrels versions and jobs."""
