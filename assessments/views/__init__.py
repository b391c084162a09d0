"""HTML views and forms of the assessments app, one module per subject."""
