"""Template tags of question answering tracks."""
