"""The pytest plugin. Only `entry` and `options` load in a run that evaluates nothing."""
