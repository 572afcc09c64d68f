"""A verdict with no scenarios. The old prompt says what it must do, so this checks that it still does.

sentences.py lays the edit over base's text, and instructions.py lists what that text asks. effects.py says what the
edit does to each instruction, writing.py turns one into a scenario, and run.py chooses which and runs the trial.
verdict.py then sorts each confirmed loss by whether the author announced it, which intent.py finds out.
"""
