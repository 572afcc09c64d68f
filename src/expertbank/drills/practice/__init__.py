"""Sessions of drills, each aimed at the weak areas of the last."""
