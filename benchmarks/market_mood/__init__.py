"""The market-mood benchmark."""
