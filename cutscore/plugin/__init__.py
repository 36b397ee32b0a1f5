"""The pytest plugin. Only `entry`, `marker` and `options` load in a run that evaluates nothing."""
