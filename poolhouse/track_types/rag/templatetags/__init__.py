"""Template tags of generated-answer tracks."""
