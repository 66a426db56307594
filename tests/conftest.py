import functools
import http.server
import json
import os
import re
import shutil
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from click.testing import CliRunner
from clusters import local_cluster
from hypothesis import settings
from safetensors.numpy import load_file, save_file

from compound_lib import load_compounds
from compound_lib.cli.main import main
from compound_lib.compounds.splits import vocabulary
from compound_lib.encoders.hub import exact_name, hub_file
from compound_lib.errors import UnavailableError
from compound_lib.files import downloads
from compound_lib.jobs import workers
from compound_lib.tagging import corpora

pytest.register_assert_rewrite("notebook_tools")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
SLOWEST = "test_classroom", "test_labelling", "test_each_notebook"


def pytest_configure(config):
    """Side by side, each process keeps to one thread. Idle ones would spin, and slow the other."""
    if config.getoption("numprocesses", None):
        os.environ.update(workers.WORKER_ENVIRONMENT)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if data or a program is missing")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share a process, but for the notebooks'. The slowest files come first."""
    for item in items:
        if "real" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
        if item.path.stem != "test_each_notebook" and item.config.pluginmanager.hasplugin("xdist"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    items.sort(key=lambda item: item.path.stem not in SLOWEST)


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@contextmanager
def serving(folder, handler=Quiet):
    handler = functools.partial(handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """A cache of the tests' own, and a mirror that has nothing: no test downloads a data set."""
    with serving(tmp_path_factory.mktemp("mirror")) as url:
        os.environ["COMPOUND_LIB_MIRROR"] = url
        # All the processes of a session share their runs, vectors and compiled networks.
        base = tmp_path_factory.getbasetemp()
        shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
        os.environ["COMPOUND_LIB_CACHE"] = str(shared / "cache")
        compiled = shared / "compiled"
        compiled.mkdir(exist_ok=True)
        workers.IDLE_SECONDS = 3600
        os.environ["TF_XLA_FLAGS"] = f"--tf_xla_persistent_cache_directory={compiled}"
        yield


@pytest.fixture(scope="session")
def scheduler(isolated, tmp_path_factory):
    """The address of a cluster whose one worker stays. So a new kernel needs no new TensorFlow."""
    with local_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.start_worker()
        yield cluster.address


@pytest.fixture
def files_read_once(monkeypatch):
    """For tests that go back and forth between a few large published files."""
    monkeypatch.setattr(corpora, "read_tokens", _read_once)


def _read_once(path, asked=(), words=None):
    return _read_cached(path, None, tuple(asked), words)


_read_cached = functools.lru_cache(8)(corpora.read_tokens)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPOUND_LIB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def no_data(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPOUND_LIB_DATA", str(tmp_path / "data"))
    monkeypatch.setattr(downloads, "HOME", tmp_path / "home")
    return tmp_path / "data"


@pytest.fixture(scope="session")
def real(request):
    """Calls a loader of published data, and skips the test if that is not on this machine."""

    def load(loader, *args, **options):
        try:
            return loader(*args, **options)
        except UnavailableError:
            if request.config.getoption("--no-skips"):
                raise
            pytest.skip("needs the real data; set COMPOUND_LIB_DATA")

    return load


@pytest.fixture(scope="session")
def program(request):
    """Finds a program, and skips the test if it is not installed."""
    missing = pytest.fail if request.config.getoption("--no-skips") else pytest.skip
    return lambda name: shutil.which(name) or missing(f"needs {name}")


@pytest.fixture(scope="session")
def fares(real):
    return real(load_compounds, "fares2016")


@pytest.fixture(scope="session")
def sample():
    return load_compounds("sample")


@pytest.fixture(scope="session")
def tiny_vectors(sample, tmp_path_factory):
    """A file of random 16-d vectors for the sample's words, and for "zebra"."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("vectors") / "tiny.txt"
    rows = ([word, *rng.normal(size=16).round(3)] for word in [*vocabulary(sample), "zebra"])
    path.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    return str(path)


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A folder with a narrow slice of MiniLM's first layers. It knows little, and is quick."""
    folder = tmp_path_factory.mktemp("encoders") / "tiny"
    folder.mkdir()
    minilm = exact_name("minilm")
    shutil.copyfile(hub_file(minilm, "tokenizer.json"), folder / "tokenizer.json")
    config = json.loads(hub_file(minilm, "config.json").read_bytes())
    narrowed = {config["hidden_size"]: 32, config["intermediate_size"]: 64}
    config |= {"hidden_size": 32, "intermediate_size": 64}
    config |= {"num_hidden_layers": 3, "num_attention_heads": 1}
    (folder / "config.json").write_text(json.dumps(config))
    weights = {}
    for name, array in load_file(hub_file(minilm, "model.safetensors")).items():
        if not re.search(r"layer\.[3-9]", name):
            weights[name] = array[tuple(slice(narrowed.get(size)) for size in array.shape)].copy()
    save_file(weights, folder / "model.safetensors")
    return str(folder)


@pytest.fixture(scope="session")
def cli():
    return lambda *args: CliRunner().invoke(main, [*map(str, args)], catch_exceptions=False)


@pytest.fixture(autouse=True)
def no_library_warns_in_a_notebook(request):
    """Our own warnings start with "Warning:", and have no file or kind before that."""
    folder = request.getfixturevalue("tmp_path") if "tmp_path" in request.fixturenames else None
    yield
    for path in folder.rglob("*.ipynb") if folder else ():
        text = path.read_text("utf-8", "replace") if path.is_file() else ""
        assert not re.findall(r":\d+: \w*Warning: .*", text), path
