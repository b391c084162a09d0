"""Django's SQLite backend, extended with a fair write lock."""
