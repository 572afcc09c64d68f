"""Rating each point, criterion and dimension from what the app did and from the diff."""
