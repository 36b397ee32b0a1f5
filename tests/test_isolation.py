"""The suite reaches no other machine, and no plugin acts on it unasked.

So that a broken guard sends nothing, these tests make loopback count as foreign and aim at a socket of their own.
"""

import os
import select
import socket
import subprocess
import sys
import urllib.request
from importlib.metadata import entry_points

import pytest

from tests.support.inner import loopback_only

ATTEMPTS = [
    "tcp.connect(address)",
    "tcp.connect_ex(address)",
    "udp.sendto(b'x', address)",
    "udp.sendto(b'x', 0, address)",
    "udp.sendmsg([b'x'], [], 0, address)",
    "udp.bind((address[0], 0))",
    "socket.getaddrinfo(*address)",
    "socket.getaddrinfo(host=address[0], port=None)",
    "socket.gethostbyname(address[0])",
    "socket.gethostbyname_ex(address[0])",
    "socket.gethostbyaddr(address[0])",
    "socket.getnameinfo(address, socket.NI_NUMERICHOST)",
]
CHILD = """
import socket, sys
sys.modules["loopback_only"].is_this_machine = lambda host: False
socket.create_connection(("127.0.0.1", int(sys.argv[1])))
"""


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield listening
        assert select.select([listening], [], [], 0)[0] == [], "a connection arrived"


@pytest.fixture
def all_is_foreign(monkeypatch):
    monkeypatch.setattr(loopback_only, "is_this_machine", lambda host: False)


def test_only_loopback_counts_as_this_machine():
    ours = ["127.0.0.1", "127.8.0.1", "::1", "::ffff:127.0.0.1", "LocalHost", b"localhost", "0.0.0.0", "", None]
    others = ["192.0.2.1", "2001:db8::1", "::ffff:192.0.2.1", "localhost.invalid", "127.0.0.1.invalid", b"a.invalid"]
    assert list(filter(loopback_only.is_this_machine, ours + others)) == ours


@pytest.mark.parametrize("attempt", ATTEMPTS)
def test_each_way_out_is_refused(listener, all_is_foreign, attempt):
    with socket.socket() as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        names = {"socket": socket, "tcp": tcp, "udp": udp, "address": listener.getsockname()}
        with pytest.raises(PermissionError, match="only loopback"):
            eval(attempt, names)


def test_a_run_is_refused_too(project, server, all_is_foreign):
    assert (project.run("--eval-retries=0").code != 0, server.bodies) == (True, [])


@pytest.mark.parametrize("environment", [None, {}, {"PYTHONPATH": "elsewhere"}])
def test_children_and_theirs_are_guarded_whatever_their_environment(listener, environment):
    child = [sys.executable, "-c", CHILD, str(listener.getsockname()[1])]
    for words in (child, [sys.executable, "-c", f"import subprocess; subprocess.run({child}, env={environment})"]):
        assert "only loopback" in subprocess.run(words, env=environment, capture_output=True, text=True).stderr


def test_the_developers_proxy_is_forgotten(monkeypatch, server):
    assert os.environ["NO_PROXY"] == "invalid"
    for name in ("https_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, server.url)
    loopback_only.forget_proxies(monkeypatch)
    assert list(urllib.request.getproxies()) == ["no"]


def test_no_installed_plugin_acts_on_the_suite(pytestconfig):
    active = {
        entry.name for entry in entry_points(group="pytest11") if pytestconfig.pluginmanager.hasplugin(entry.name)
    }
    assert active <= {"cutscore", "hypothesispytest", "xdist", "xdist.looponfail"}, "block it in pytest.ini"


@pytest.mark.parametrize("asked", [[], ["timeout"]])
def test_an_inner_run_and_its_workers_load_a_plugin_only_when_asked(project, workers, asked):
    installed = sorted(entry.name for entry in entry_points(group="pytest11"))
    project.write(
        f"def test_plugins(pytestconfig):\n"
        f"    assert list(filter(pytestconfig.pluginmanager.hasplugin, {installed})) == {['cutscore', *asked, 'xdist']}"
    )
    run = project.run(*(f"-p{name}" for name in asked), *workers, model=False)
    assert run.code == 0, run.text
