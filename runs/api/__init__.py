"""The REST API: thin views and their serializers, one module for each subject."""
