"""Hooks that every pytest run loads."""
