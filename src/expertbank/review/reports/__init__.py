"""A result as people and programs read it. Nothing here calls a model or decides a verdict."""
