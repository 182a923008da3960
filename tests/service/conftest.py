import pytest
from fastapi.testclient import TestClient
from served import POSTGRES, fresh_database

from whykt import models
from whykt.records import read_log
from whykt.records.simulate import simulate
from whykt.service import jobs
from whykt.service.app import build_app
from whykt.service.service import Service


@pytest.fixture(scope="session", autouse=True)
def _no_settings_of_the_user():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("WHYKT_TOKEN", raising=False)
        patch.delenv("WHYKT_DATABASE", raising=False)
        yield


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def kind(request):
    if request.param == "postgres" and not POSTGRES:
        pytest.skip("WHYKT_TEST_POSTGRES_URL is not set; `source .ci/postgres` starts a server")
    return request.param


@pytest.fixture
def location(kind, tmp_path):
    with fresh_database(kind, tmp_path) as found:
        yield found


@pytest.fixture(scope="session")
def model_file(tmp_path_factory):
    """Fitted on other students, with times, and on enough answers to have trees."""
    frame = simulate(students=80, answers=30, exercises=12, concepts=4, seed=1)
    frame = frame.assign(student="x" + frame["student"], time=1.7e9 + frame.index**1.5)
    path = tmp_path_factory.mktemp("model") / "model.whykt"
    models.save(models.create("evidence").fit(read_log(frame)), path)
    return path


@pytest.fixture(scope="session")
def built_apps():
    """Building the routes takes longer than most tests, so each test gives them its own service."""
    return []


@pytest.fixture
def start(location, built_apps, jobs_in_process):
    """Starts a service in this process, on the test's database, and gives a client."""
    clients = []

    def started(**settings):
        service = Service(location, **{"select": "similar"} | settings)
        if len(built_apps) == len(clients):
            built_apps.append(build_app(service, token=None))
        app = built_apps[len(clients)]
        app.state.service = service
        clients.append(TestClient(app, base_url="http://localhost").__enter__())
        return clients[-1]

    yield started
    for client in clients:
        client.__exit__(None, None, None)


@pytest.fixture
def jobs_in_process(monkeypatch):
    """Refits and reports run in a thread, which spares the imports of a child process."""
    monkeypatch.setattr(jobs.JobQueue, "_run_in_child", lambda _, request: jobs.perform(**request))


@pytest.fixture
def api(start):
    return start()


@pytest.fixture
def admin(location, jobs_in_process):
    """A client that sends the token of a service that has one."""
    token = "the-token-of-the-server"
    app = build_app(Service(location, select="similar"), token)
    with TestClient(app, headers={"Authorization": f"Bearer {token}"}) as client:
        yield client
