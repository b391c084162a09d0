"""`poolhouse export`: a campaign as a test collection, and its releases as static pages."""
