"""The GitHub Action: reads the runner's environment, calls a mode, and publishes what it returns.

A mode is the module `<mode>_mode.py` here, with a function `evaluate(run: Run) -> ModeResult`. It computes, saves and
renders. Everything that is written to GitHub or the runner is then written for it, from the `ModeResult`. A mode that
calls a model first returns `forks.without_key(run, model)`, unless that is None. It may raise any `Explained`.
"""
