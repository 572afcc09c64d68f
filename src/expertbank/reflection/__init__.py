"""Draft, critique, draft again: one loop for `expertbank reflect` and for repairing a prompt."""
