"""The tests that skills and plugins keep for other tools. source.py finds them, and has a reader for each format."""
