import pytest

from console.client import Browser, start_sync, write_settings
from paths.conftest import make_site  # noqa: F401


@pytest.fixture
def served(pg):
    """A healthy `sync --listen`, whose table t has ten rows."""
    pg.source.run(
        "CREATE TABLE t (id int PRIMARY KEY, v text)", "INSERT INTO t SELECT generate_series(1, 10)"
    )
    write_settings(pg, "HEALTHSECONDS 5")
    client = start_sync(pg)
    pg.until_equal(client.process)
    client.until(lambda: client.group("replicat").get("heartbeat"), "a heartbeat arrives")
    client.until_healthy()
    return client


@pytest.fixture
def browser(tmp_path):
    opened = Browser(tmp_path / "profile")
    yield opened
    opened.driver.quit()
