"""A verdict as people read it: terminal, Markdown and HTML."""
