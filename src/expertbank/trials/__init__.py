"""Deciding which samples to draw and what they show. Nothing here calls a model: see `protocol`."""
