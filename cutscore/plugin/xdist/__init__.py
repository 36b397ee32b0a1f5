"""The channel between the controller and its workers."""
