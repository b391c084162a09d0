"""HTML views and their forms, one module per subject."""
