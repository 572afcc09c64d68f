"""`expertbank judge check`: how often a judge agrees with answers that people labelled. Start at job.py."""
