"""Whether head costs more, takes longer or refuses more often than base. Start at `measuring.py`."""
