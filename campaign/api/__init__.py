"""REST API views and serializers, one module per resource."""
