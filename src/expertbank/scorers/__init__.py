"""From a transcript to a score. `assertions.SCORERS` lists the kinds that a scenario can ask for."""
