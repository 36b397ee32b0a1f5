"""Python imports this first in each process that a test starts, since its folder is on PYTHONPATH."""

import loopback_only
import own_plugins  # noqa: F401 (now, because an xdist worker replaces its import path)

loopback_only.install()
