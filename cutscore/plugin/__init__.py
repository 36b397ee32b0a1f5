"""The pytest plugin. A run that evaluates nothing loads only `entry` and the few small modules that it imports."""
