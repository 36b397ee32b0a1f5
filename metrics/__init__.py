"""Pure functions: answer parsers and per-case scores."""
