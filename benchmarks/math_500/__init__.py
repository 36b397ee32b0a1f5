"""MATH-500: competition problems in mathematics."""
