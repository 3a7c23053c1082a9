"""The HTTP edge: hooks for deployment tools, the console, health and metrics."""
