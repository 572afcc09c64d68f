"""The practice server. Only this package needs the `drills` extra."""
