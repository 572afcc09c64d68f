"""One module for each way of reaching a model. Only the client imports them, on its first cache miss."""
