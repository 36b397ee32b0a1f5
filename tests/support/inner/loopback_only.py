"""Keeps a Python process, and those that it starts, from reaching or looking up any other machine.

It is against accidents, such as a test that escapes its mock. It cannot see a socket that compiled code opens.
"""

import os
import socket
import subprocess
from functools import wraps
from ipaddress import ip_address

FOLDER = os.path.dirname(__file__)  # noqa: PTH120 - every process would pay for importing pathlib
LOOK_UPS = ("getaddrinfo", "gethostbyaddr", "gethostbyname", "gethostbyname_ex", "getnameinfo")
# The address is the last argument of each, once it has this many.
METHODS = {"bind": 1, "connect": 1, "connect_ex": 1, "sendto": 2, "sendmsg": 4}


def is_this_machine(host):
    name = os.fsdecode(host or "").lower()
    try:
        address = ip_address(name)
    except ValueError:
        return name in ("", "localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def install(replace=setattr):
    for name in LOOK_UPS:
        replace(socket, name, _guarded_look_up(getattr(socket, name)))
    for name, count in METHODS.items():
        replace(socket.socket, name, _guarded_method(getattr(socket.socket, name), count))
    replace(subprocess.Popen, "__init__", _guarded_start(subprocess.Popen.__init__))


def forget_proxies(patch):
    """A proxy on loopback would pass the guard and carry a request out. A test may still name one of its own."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        patch.delenv(name)
    patch.setenv("NO_PROXY", "invalid")  # with no such variable at all, Python takes the system's settings


def _check(address):
    host = address[0] if isinstance(address, tuple) else address
    if not is_this_machine(host):
        raise PermissionError(f"the tests may reach only loopback, and not {host!r}")


def _guarded_look_up(look_up):
    @wraps(look_up)
    def guarded(host, *args, **options):
        _check(host)
        return look_up(host, *args, **options)

    return guarded


def _guarded_method(method, count):
    @wraps(method)
    def guarded(self, *args):
        if self.family in (socket.AF_INET, socket.AF_INET6) and len(args) >= count:
            _check(args[-1])
        return method(self, *args)

    return guarded


def _guarded_start(start):
    """Whatever environment a child is given, it finds the `sitecustomize` beside this file."""

    @wraps(start)
    def guarded(self, *args, env=None, **options):
        env = dict(os.environ if env is None else env)
        paths = [FOLDER, *env.get("PYTHONPATH", "").split(os.pathsep)]
        env["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(filter(None, paths)))
        start(self, *args, env=env, **options)

    return guarded
