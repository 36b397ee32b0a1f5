"""GSM8K: word problems in arithmetic."""
