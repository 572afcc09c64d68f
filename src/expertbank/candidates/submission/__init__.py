"""Finding the runtime URL, the demo and the login in what a candidate wrote."""
