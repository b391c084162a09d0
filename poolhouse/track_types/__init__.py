"""One package per kind of track. No other code depends on `Track.kind`."""

# Each package is a Django app, and has a module `definition` with a `DEFINITION`. Forms list the
# types in this order.
TRACK_TYPE_PACKAGES = [
    "poolhouse.track_types.ranking",
    "poolhouse.track_types.qa",
    "poolhouse.track_types.rag",
    "poolhouse.track_types.classification",
]
