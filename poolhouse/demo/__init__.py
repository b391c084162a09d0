"""The campaign that `poolhouse demo` serves."""
