"""A runtime's HTTP API and its MCP server."""
