"""The API endpoints of generated-answer tracks."""
