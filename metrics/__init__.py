"""Pure functions: answer parsers, text and classification metrics, and statistics."""
