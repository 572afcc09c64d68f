"""From changed files to the targets and the rules that they change. Start at `scope.py`."""
