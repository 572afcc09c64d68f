"""One reader for each family of prompt files. Each gives a `Reading`."""
