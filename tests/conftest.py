import gc
import os
import pkgutil
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

import cutscore
from tests.support.inner import loopback_only
from tests.support.project import KeepingLibraries, Project
from tests.support.server import ModelServer

FETCH_MODEL = "import sys; from cutscore.models.embedded.weights import fetch, resolve; fetch(resolve(sys.argv[1]))"

# `cutscore run` in the checkout loads this file too, perhaps with no more installed than users have.
if find_spec("hypothesis"):
    from hypothesis import HealthCheck, settings

    settings.register_profile(
        "cutscore",
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=60,
        suppress_health_check=list(HealthCheck),
    )
    settings.load_profile("cutscore")


def needs_real_model(item):
    return item.path.name == "test_embedded_run.py"


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if needs_real_model(item) or {"browser", "firefox"} & set(getattr(item, "fixturenames", ())):
            item.add_marker("slow")


@pytest.fixture(scope="session", autouse=True)
def no_other_machine(request, private_cache):
    """The test model is fetched first, and from then on the suite and its subprocesses reach only loopback."""
    spec = os.environ.get("CUTSCORE_TEST_MODEL")
    if spec and any(map(needs_real_model, request.session.items)):
        subprocess.run([sys.executable, "-c", FETCH_MODEL, spec], check=True)
    with pytest.MonkeyPatch.context() as patch:
        loopback_only.install(patch.setattr)
        loopback_only.forget_proxies(patch)
        patch.setenv("HF_HUB_DISABLE_XET", "1")  # a compiled downloader, which the guard cannot see
        yield


@pytest.fixture(autouse=True)
def no_real_endpoint(monkeypatch):
    """Whatever the developer's environment holds, a test can reach neither a provider nor their account."""
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Generated sample data is shared by the tests of one session, and with nothing else."""
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUTSCORE_CACHE", str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"))
        yield


@pytest.fixture(scope="session", autouse=True)
def quick_inner_runs():
    """Subprocesses keep their bytecode, and an inner run loads another plugin only when a test gives `-p NAME`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        patch.setenv("PYTEST_ADDOPTS", "-pno:unraisableexception")  # it ends each run by collecting all garbage
        patch.setenv("PYTEST_PLUGINS", "own_plugins")
        patch.syspath_prepend(loopback_only.FOLDER)
        patch.setattr("_pytest.pytester.SysModulesSnapshot", KeepingLibraries)
        yield


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("CUTSCORE_REFERENCE_DATA")
    if not folder:
        pytest.skip("CUTSCORE_REFERENCE_DATA does not name a folder of published outputs and scores")
    return Path(folder)


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture(scope="session")
def preloaded():
    """pytester unloads what an inner run imports, so the product is imported once, before the first."""
    import_module("openai.resources.chat")
    for module in pkgutil.walk_packages(cutscore.__path__, "cutscore."):
        is_collected = ".test_" in module.name or module.name.endswith(".run_command")
        if not is_collected and ".embedded." not in module.name:  # the engine's libraries are optional
            import_module(module.name)


@pytest.fixture(autouse=True)
def small_heap():
    """Keeps the garbage collector from walking through the libraries that earlier tests have loaded."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def project(preloaded, pytester, server):
    return Project(pytester, server)


@pytest.fixture(params=[pytest.param((), id="serial"), pytest.param(("-n2",), id="xdist", marks=pytest.mark.slow)])
def workers(request):
    return request.param
