"""Running a team's own code outside our process, and leaving nothing behind."""
