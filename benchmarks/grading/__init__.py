"""Grading real apps, working and with planted faults."""
