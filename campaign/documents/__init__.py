"""Document import, id lookup and retrieval."""
