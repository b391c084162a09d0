"""Generated answers: a run gives cited sentences, which are judged for nuggets and support."""

# The value of `Track.kind`.
KIND = "rag"
