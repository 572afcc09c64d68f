"""Practice drills: exercises, feedback on a solution, and the web app around both."""
