"""A verdict with no scenarios. The old prompt says what it must do, so this checks that it still does.

sentences.py lays the edit over base's text, and instructions.py lists what that text asks. effects.py says what the
edit does to each instruction, writing.py turns one into a scenario, and run.py chooses which and runs the trial.
findings.py says what became of each instruction, intent.py whether the author announced it, and verdict.py sums up.
"""
