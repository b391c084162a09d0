"""Question answering: a run gives answers, and assessors judge each with its document."""

# The value of `Track.kind`.
KIND = "qa"
