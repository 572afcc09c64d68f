"""What to ask a target and how to score its answer. `sources.SOURCES` lists where scenarios come from."""
