"""Generated answers: runs of cited sentences, nuggets, assignments and their measures."""
