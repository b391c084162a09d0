"""Classification: label tables, their validation, measures and bootstrap samples."""
