"""Repairing a failing prompt with the reflection loop, and testing the repair before it is offered."""
