"""Question answering: questions, known answers, runs of answers, and their measures."""
