"""Copy a text exactly."""
