"""Calling models: providers, structured replies, the cache, retries and the budget."""
