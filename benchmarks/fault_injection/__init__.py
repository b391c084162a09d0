"""Scratch deployments, simulated users and invariant checks for the drills and the load test."""
