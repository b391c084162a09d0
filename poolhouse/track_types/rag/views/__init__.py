"""The pages of generated-answer tracks."""
