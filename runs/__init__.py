"""Submissions, runs, scores, leaderboards and releases."""
