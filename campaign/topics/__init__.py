"""Topic import, review, translation, release and download."""
