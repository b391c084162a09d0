"""`poolhouse load`: reading a campaign file, and making the site match it."""
