"""Every page, API endpoint, command and library function, timed on campaigns of three sizes."""
