"""Analyses of a leaderboard. They use only its rows, and so inherit its access control."""
