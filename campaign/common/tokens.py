"""Hashing of random tokens for storage."""

import hashlib


def hash_token(token: str) -> str:
    # Tokens are random, not user-chosen, so they need no salt or key stretching.
    return hashlib.sha256(token.encode()).hexdigest()
