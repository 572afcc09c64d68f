"""`expertbank coverage`: mutation testing for prompts.

plan.py finds the prompts and their scenarios, mutation.py takes instructions out of one, and search.py chooses the
samples that show which scenario notices. job.py holds the steps, and is the file to read first.
"""
