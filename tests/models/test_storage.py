import importlib
import json
import pkgutil
import sys
import zipfile

import pytest

from whykt import models
from whykt.models import Predictor, create, load, names, save
from whykt.records import InputError

PLUGIN = """
from whykt.models.baselines import Majority

class Mine(Majority):
    name = "mine"
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "class.model"


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    (tmp_path / "my_models.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("my_models", None)


def test_meta_is_kept_and_ids_are_not(evidence, cohort, path):
    model = create("exercise-mean").fit(cohort)
    model.meta["weights"] = {"local": 0.25}
    save(model, path)
    assert load(path).meta == {"weights": {"local": 0.25}}
    save(evidence, path)
    with zipfile.ZipFile(path) as archive:
        assert not any(b'"s17"' in archive.read(name) for name in archive.namelist())


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: b"student,exercise,correct\n",
        lambda content: content[: len(content) // 2],
        lambda content: content[:200] + bytes(50) + content[250:],
    ],
)
def test_a_damaged_file(evidence, path, damage):
    save(evidence, path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"class\.model: not a whykt model, or a damaged one"):
        load(path)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"format": "other", "version": 1}, "not a whykt model"),
        ([], "not a whykt model"),
        ({"format": "whykt-model", "version": 3}, "newer whykt"),
        ({"format": "whykt-model", "version": 2, "model": "dkt9"}, "'dkt9', which is not"),
    ],
)
def test_a_foreign_file(path, document, message):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps(document))
    with pytest.raises(InputError, match=message):
        load(path)


def test_a_missing_file(path):
    with pytest.raises(InputError, match="No such file"):
        load(path)


def test_a_class_of_the_user_loads_only_once_they_have_imported_it(plugin, cohort, path):
    model = create("my_models:Mine").fit(cohort)
    save(model, path)
    assert load(path).rate == model.rate
    del sys.modules["my_models"]
    with pytest.raises(InputError, match="import its module"):
        load(path)
    assert "my_models" not in sys.modules


def test_each_of_whykts_predictors_is_created_under_its_name():
    modules = (module.name for module in pkgutil.walk_packages(models.__path__, "whykt.models."))
    classes = {
        (member.outcome, member.name): member
        for module in map(importlib.import_module, modules)
        for member in vars(module).values()
        if isinstance(member, type) and issubclass(member, Predictor) and "name" in vars(member)
    }
    outcomes = "correct", "choice", "score", "code"
    assert {(o, name): type(create(name, o)) for o in outcomes for name in names(o)} == classes


def test_an_entry_point(plugin, path):
    package = plugin / "my_models-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: my-models\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[whykt.models]\nmine = my_models:Mine\n")
    assert "mine" in names()
    save(create("mine"), path)
    del sys.modules["my_models"]
    assert load(path).name == "mine"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("evidense", "no model 'evidense'.*evidence"),
        ("no_such_module:Model", "can't be loaded"),
        ("json:JSONDecoder", "not a subclass"),
        ("whykt.models:Predictor", "does not define"),
    ],
)
def test_a_bad_name(name, message):
    with pytest.raises(InputError, match=message):
        create(name)
