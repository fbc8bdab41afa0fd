import pytest
from hypothesis import HealthCheck, settings

from tests import needs, services

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture
def make_campaign(db, tmp_path):
    from tests import cast

    return lambda **options: cast.make_campaign(tmp_path, **options)


@pytest.fixture
def installation(tmp_path):
    """The embedded default, as separate processes."""
    site = services.Installation(tmp_path / "site")
    yield site
    site.close()


@pytest.fixture(scope="session")
def postgres():
    cluster = services.Postgres()
    yield cluster
    cluster.remove()


@pytest.fixture
def redis():
    server = services.Redis()
    yield server
    server.stop()


@pytest.fixture
def production(tmp_path, postgres, redis):
    """An installation on PostgreSQL and Redis. The test starts its worker and beat."""
    urls = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url}
    site = services.Installation(tmp_path / "production", **urls)
    yield site
    site.close()


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    return {
        **browser_type_launch_args,
        "executable_path": needs.program("chromium"),
        "args": ["--disable-gpu", "--disable-quic", "--disable-background-networking"],
    }


@pytest.fixture(scope="session")
def browser_context_args(browser_context_args):
    return {**browser_context_args, "viewport": {"width": 1366, "height": 768}}


@pytest.fixture
def site(live_server, settings):
    """The address of a live server on the test's database."""
    settings.PUBLIC_URL = live_server.url
    return live_server.url


@pytest.fixture
def accessible():
    """Assert that axe finds nothing serious or critical on a Playwright page."""
    from axe_playwright_python.sync_playwright import Axe

    def check(page):
        found = Axe().run(page).response["violations"]
        assert not [
            (violation["id"], [node["html"] for node in violation["nodes"][:3]])
            for violation in found
            if violation["impact"] in ("serious", "critical")
        ]

    return check
