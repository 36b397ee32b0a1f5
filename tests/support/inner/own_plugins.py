"""With autoloading off, gives an inner pytest run the plugins that installing cutscore is meant to bring.

They are loaded by their entry points, so `-p no:NAME` drops one and `-p NAME` adds another, as for a user.
PYTEST_DONT_REWRITE, or pytest warns that this module is already imported.
"""


def pytest_addoption(pluginmanager):
    for name in ("cutscore", "xdist"):
        pluginmanager.load_setuptools_entrypoints("pytest11", name)
