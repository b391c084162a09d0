"""A minimal third track type: a run gives one label for each topic."""
