import pytest

from whykt.records.simulate import simulate


@pytest.fixture(scope="session")
def answers():
    """30 students with 10 answers each."""
    return simulate(students=30, answers=10, exercises=12, concepts=3)


@pytest.fixture(scope="session")
def halves(answers):
    """Training answers, and those of the last ten students."""
    return answers.iloc[:200], answers.iloc[200:]


@pytest.fixture
def log_file(answers, tmp_path):
    answers.to_csv(tmp_path / "log.csv", index=False)
    return tmp_path / "log.csv"
