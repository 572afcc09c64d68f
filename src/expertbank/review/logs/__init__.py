"""`expertbank scenarios import`: scenarios from a log of real requests.

rows.py reads a request out of a row, fitting.py takes the prompt's own words out of it, sampling.py picks a varied few,
and checks.py has a model write their checks. job.py holds the steps.
"""
