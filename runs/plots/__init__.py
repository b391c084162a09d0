"""A leaderboard's plots. Only `rendering` imports matplotlib, which takes a second to load."""
