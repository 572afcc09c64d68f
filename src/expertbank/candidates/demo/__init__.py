"""Fetching the candidate's recording, and sampling its frames and words."""
