"""A review as files: for programs, for a CI system's test view and for a browser."""
