"""Request and response handling that views and the API share."""
