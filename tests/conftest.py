import asyncio
import os
from contextlib import asynccontextmanager

import pytest

from tests.harness import OWNER_KEY, TestClock, run_command, running

collect_ignore = ["real_apps"]


def pytest_terminal_summary(terminalreporter, config):
    if config.args_source is config.ArgsSource.TESTPATHS:
        terminalreporter.write_line("Not run: tests/real_apps. Run it with scripts/test-apps.sh.")


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    """Settings for a throwaway memory without the model. Tests add more with `setenv`."""
    for name in [name for name in os.environ if name.startswith("MUNIN_")]:
        monkeypatch.delenv(name)
    settings = {
        "MEMORY_DB_PATH": str(tmp_path / "data" / "munin.db"),
        "API_KEY": OWNER_KEY,
        "HTTP_PORT": "0",
        "PROFILE": "zero-appliance",
        "DISPLAY_TIMEZONE": "Europe/Stockholm",
        "EMBEDDINGS_ENABLED": "false",
        "RATE_LIMIT_PER_CALLER_MAX": "1000000",
        "RATE_LIMIT_PER_CREDENTIAL_MAX": "1000000",
        "RATE_LIMIT_GLOBAL_MAX": "1000000",
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"MUNIN_{name}", value)
    # The machine's own Avahi, if it has one, has no say in the server's name.
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    # Tests run jobs by name, so that none starts by itself half way through.
    monkeypatch.setattr("munin_py.core.memory.scheduler.TICK_SECONDS", 3600)


def _fetch_models(folder, scratch, **settings):
    fetched = run_command(
        *("munin-memory", "fetch-model"),
        MUNIN_MEMORY_DB_PATH=str(scratch / "munin.db"),
        MUNIN_PROFILE="zero-appliance",
        MUNIN_EMBEDDINGS_CACHE_DIR=str(folder),
        MUNIN_EMBEDDINGS_ENABLED="true",
        **settings,
    )
    assert fetched.returncode == 0, fetched.stderr
    return folder


@pytest.fixture(scope="session")
def model_cache(pytestconfig, tmp_path_factory):
    """A folder with the real English models, which are downloaded once and kept between runs."""
    return _fetch_models(pytestconfig.cache.mkdir("models"), tmp_path_factory.mktemp("fetch"))


@pytest.fixture(scope="session")
def onnx_model(model_cache, tmp_path_factory):
    """The name of 1.0's embedder, which is published as an ONNX file and is now in the cache."""
    name = "Xenova/all-MiniLM-L6-v2"
    _fetch_models(model_cache, tmp_path_factory.mktemp("fetch"), MUNIN_EMBEDDINGS_MODEL=name)
    return name


@pytest.fixture(scope="session")
def multilingual_cache(model_cache, tmp_path_factory):
    settings = {"MUNIN_LANGUAGES": "en,de", "MUNIN_RERANKER_ENABLED": "false"}
    return _fetch_models(model_cache, tmp_path_factory.mktemp("fetch"), **settings)


@pytest.fixture
def multilingual(model, multilingual_cache, monkeypatch):
    """As `model`, with the embedder for other languages at hand. Their reranker is 470 MB."""
    monkeypatch.setenv("MUNIN_RERANKER_ENABLED", "false")


@pytest.fixture
def model(model_cache, monkeypatch):
    """Search by meaning. Name this before `munin` or `owner`, which start the server."""
    monkeypatch.setenv("MUNIN_EMBEDDINGS_ENABLED", "true")
    monkeypatch.setenv("MUNIN_EMBEDDINGS_CACHE_DIR", str(model_cache))
    monkeypatch.setenv("MUNIN_EMBEDDINGS_BATCH_DELAY_MS", "0")
    # The model gives way to the other tests, so may need longer for what was just written.
    monkeypatch.setattr("munin_py.core.search.embedding_work.CATCH_UP_SECONDS", 2)


@pytest.fixture
def clock():
    return TestClock()


@pytest.fixture
def start(monkeypatch, clock):
    """`async with start(MUNIN_X="y") as munin` runs a server; a second start is a restart."""

    @asynccontextmanager
    async def start_with(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        async with running(clock) as munin:
            yield munin

    return start_with


@pytest.fixture
async def munin(start):
    # The SDK's task group must be left by the task that entered it, which a fixture's is not.
    started, done = asyncio.get_running_loop().create_future(), asyncio.Event()

    async def host():
        async with start() as server:
            started.set_result(server)
            await done.wait()

    hosting = asyncio.create_task(host())
    await asyncio.wait([started, hosting], return_when=asyncio.FIRST_COMPLETED)
    yield started.result() if started.done() else hosting.result()
    done.set()
    await hosting


@pytest.fixture
def owner(munin):
    return munin.owner
