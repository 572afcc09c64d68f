"""expertbank beside promptfoo, Inspect and pydantic-evals, on the same work and the same stand-in model."""
