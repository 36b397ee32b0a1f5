"""One attempt at one call, for each kind of model."""
