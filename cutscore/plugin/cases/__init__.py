"""Collects and runs cases, in whichever process has the user's code."""
