import pytest
from scripted import EXERCISES, Scripted, small_class

from whykt.graph import Tracer
from whykt.nodes import Prompts, export_prompts
from whykt.records import InputError


def test_exported_prompts_can_be_edited_and_passed_back(tmp_path):
    export_prompts(tmp_path)
    assert Prompts(tmp_path).digest == Prompts().digest
    (tmp_path / "predict.txt").write_text(
        "Mine. {{ shots }} then {{ target }}", encoding="utf-8-sig"
    )
    (tmp_path / "explain.txt").unlink()
    chat = Scripted()
    Tracer(small_class(), EXERCISES, llm=chat, prompts=tmp_path, select="first").trace("pupil-a", 7)
    assert chat.prompts[0].user.startswith("Mine. #1 exercise 1")
    with pytest.raises(InputError, match="--force"):
        export_prompts(tmp_path)


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("predict", "{{ shots }} {{ target }} {{ outcome }}", "no placeholder 'outcome'"),
        ("predict", "{shots} {{ target }}", r"must use the placeholder \{\{ shots"),
        ("predict", "{{ shots }} {{ target.correct }}", "no attribute 'correct'"),
        ("predict", "{{ shots }}\n{{ target", "line 2"),
        ("predict", "{{ shots }} {{ target }} {{ prediction }}", "no placeholder 'prediction'"),
        ("predict", "{{ shots }} {{ target }} {{ 1 / 0 }}", "division by zero"),
        ("predcit", "{{ shots }} {{ target }}", "no template 'predcit'"),
    ],
)
def test_a_bad_template_is_caught_before_any_call(tmp_path, name, source, message):
    (tmp_path / f"{name}.txt").write_text(source)
    with pytest.raises(InputError, match=f"{name}.txt.*{message}"):
        Tracer(small_class(), llm=Scripted(), prompts=tmp_path)


def test_a_folder_without_templates_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no prompt templates"):
        Prompts(tmp_path / "missing")
