"""Keeping the grader to public hosts."""
