"""Prompt files: where they live, and the messages that they stand for."""
