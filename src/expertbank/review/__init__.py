"""The main job: did this change make a target worse? Start at `job.py`."""
