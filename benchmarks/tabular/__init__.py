"""Reads rows of named cells for any benchmark. Its faults name the row; the caller adds the file."""
