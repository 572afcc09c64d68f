"""Grading a candidate's deployed app against an assignment."""
