"""Which lines of an edit are behind its regressions."""
