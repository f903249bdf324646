"""Each package here is imported under its own top-level name, by the hook."""
