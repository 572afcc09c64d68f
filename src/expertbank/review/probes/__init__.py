"""Scenarios that a model writes: probes for one edit, and a first suite for a prompt."""
