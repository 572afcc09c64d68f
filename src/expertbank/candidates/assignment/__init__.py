"""What a candidate is asked to build, and how it is marked."""
