"""The MCP server. Only `server` imports the SDK, and nothing imports `server` before it is used."""
