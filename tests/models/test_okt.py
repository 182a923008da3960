"""Open-ended knowledge tracing, with a tiny GPT-2 of random weights and a made-up class."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer
from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

from whykt.models import storage
from whykt.models.code.okt import checkpoints, training
from whykt.models.code.okt.experiments import first_attempts, shuffled, sweep
from whykt.models.code.okt.gpt2_forward import forward
from whykt.models.code.okt.knowledge_state import HistoryEncoder
from whykt.models.code.okt.networks import OKTNetwork, PrefixNetwork
from whykt.models.code.okt.okt_model import OKT
from whykt.models.code.okt.representation import END, CodeTokenizer, normalise_whitespace
from whykt.models.code.okt.settings import Settings
from whykt.models.code.okt.training import validation_split
from whykt.models.registry import create
from whykt.records import InputError, Queries, read_log
from whykt.utils import extras

MODELS = ["okt", "okt-lstm"]
HABITS = [("n", "puts"), ("value", "printf")]  # a student keeps to one
PROBLEMS = 4


def program(student, problem):
    name, call = HABITS[student % 2]
    return f"int main() {{\n    int {name} = {problem};\n    {call}({name});\n}}"


def course(students):
    rows = [
        (f"s{student}", f"p{problem}", (student // 2 + problem) % 2, program(student, problem))
        for student in students
        for problem in range(PROBLEMS)
    ]
    return pd.DataFrame(rows, columns=["student", "exercise", "correct", "response"])


def everything(log):
    return Queries.at_rows(log, np.arange(len(log)))


def codes(model, queries, **options):
    return [code for code, _ in model.write(queries, **options)]


def fit(name, settings, cohort=None, seed=0, **attributes):
    model = create(name, "code")
    vars(model).update(settings=settings, **attributes)
    return model.fit(read_log(course(range(20))) if cohort is None else cohort, seed)


def same_weights(one, other):
    one, other = (model.fitted.network.state_dict() for model in (one, other))
    return one.keys() == other.keys() and all(torch.equal(one[key], other[key]) for key in one)


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder, words = tmp_path_factory.mktemp("gpt2"), CodeTokenizer.fit([], 257)
    torch.manual_seed(0)
    sizes = {"n_embd": 32, "n_head": 2, "n_layer": 2, "n_positions": 64, "vocab_size": 257}
    config = GPT2Config(**sizes, bos_token_id=0, eos_token_id=0, initializer_range=0.3)
    GPT2LMHeadModel(config).save_pretrained(folder)  # with small weights, no prefix moves it
    tokenizer = Tokenizer.from_str(words.definition)
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    sizes = {"width": 16, "prefix": 4, "window": 3, "program_tokens": 16, "vocabulary": 400}
    sizes |= {"state_epochs": 20, "state_rate": 1e-2}
    return Settings(str(folder), **sizes, base_epochs=20, base_rate=1e-2, epochs=16, rate=2e-2)


@pytest.fixture(scope="module")
def brief(settings):
    return replace(settings, base_steps=4, state_steps=4, steps=4)


@pytest.fixture(scope="module")
def trained(settings):
    return {name: fit(name, settings) for name in MODELS}


@pytest.fixture(scope="module")
def held_out():
    return read_log(course(range(100, 104)))


@pytest.fixture
def steps(monkeypatch):
    """Counts the steps of training, and presses Ctrl-C at those listed in `interrupt`."""

    class Steps:
        taken, interrupt = 0, ()

    def step(self, batch, real=training.StageTrainer._step):
        real(self, batch)
        Steps.taken += 1
        if Steps.taken in Steps.interrupt:
            raise KeyboardInterrupt

    monkeypatch.setattr(training.StageTrainer, "_step", step)
    return Steps


@pytest.mark.parametrize("name", MODELS)
def test_the_loss_falls_in_every_stage(trained, name):
    base, state, steering = trained[name].losses.values()
    assert base[-1] < base[0] / 10
    assert state[-1] < state[0] * 0.9
    assert steering[0] == pytest.approx(base[-1], abs=0.01)  # the state starts out harmless
    assert steering[-1] < steering[0] * 0.9


@pytest.mark.parametrize("name", MODELS)
def test_the_state_decides_whose_habits_are_written(trained, held_out, name):
    later = np.flatnonzero(held_out.position > 0)
    queries, student, problem = (
        Queries.at_rows(held_out, later),
        held_out.student[later],
        held_out.position[later],
    )
    assert codes(trained[name], queries) == list(map(program, student, problem))
    neighbours = (np.arange(len(later)) + PROBLEMS - 1) % len(later)
    swapped = codes(trained[name], queries, states_of=neighbours)
    assert swapped == list(map(program, student + 1, problem))


def test_only_the_earlier_design_changes_the_generator(trained, settings):
    for name, frozen in zip(MODELS, (True, False), strict=True):
        models = trained[name], fit(name, replace(settings, steps=1))
        long, short = (model.fitted.network.generator.state_dict() for model in models)
        assert all(torch.equal(long[key], short[key]) for key in long) == frozen


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("seen", range(PROBLEMS))
def test_a_state_reads_nothing_from_the_target_on(trained, name, seen):
    fitted = trained[name].fitted

    def state(frame):
        queries = Queries.at_rows(read_log(frame), np.array([seen]))
        asked = HistoryEncoder(queries, fitted.representation, 3, torch.device("cpu"))[
            np.array([0])
        ]
        return fitted.network.state(asked)

    def changed(rows):
        frame = course([100])
        frame.loc[rows, "response"] = "while (1) printf(value);"
        frame.loc[rows, "correct"] = 1 - frame.correct
        return frame

    own = state(course([100]))
    assert torch.equal(own, state(changed(slice(seen, None))))
    assert not seen or not torch.equal(own, state(changed([seen - 1])))


def test_a_history_is_the_latest_steps_and_then_the_last_attempt_at_the_target(trained):
    frame = course([100, 100]).assign(response=[program(i // 4, i % 4) for i in range(8)])
    texts = trained["okt"].fitted.representation
    vectors = torch.from_numpy(texts.programs(texts.tokenizer.encode(frame.response)))
    asked = HistoryEncoder(everything(read_log(frame)), texts, 5, torch.device("cpu"))[
        np.array([2, 7])
    ]
    assert asked.seen.tolist() == [2, 5]
    first, later = asked.steps[..., 16:32]
    assert torch.equal(first, torch.cat([vectors[:2], torch.zeros(4, 16)]))
    assert torch.equal(later, vectors[[2, 3, 4, 5, 6, 3]])


def test_students_left_out_of_the_cohort_teach_nothing(brief, home):
    def cohort(secret):
        others = course([50, 51]).assign(response=[f"{secret}({i});" for i in range(8)])
        return read_log(pd.concat([others, course(range(6))])).of_students(np.arange(2, 8))

    one = fit("okt", brief, cohort("hidden"))
    checkpoints.clear_checkpoints()
    assert same_weights(one, fit("okt", brief, cohort("another_one")))
    assert "hidden" not in one.fitted.representation.tokenizer.definition


def test_comments_are_not_learnt(brief):
    signed = course(range(6)).assign(response=lambda rows: "// by Zuleika\n" + rows.response)
    learnt = fit("okt", brief, read_log(signed)).fitted.representation.tokenizer.definition
    assert "printf" in learnt
    assert "Zul" not in learnt


@pytest.mark.parametrize("name", MODELS)
def test_interrupted_training_resumes_to_the_same_weights(brief, home, steps, monkeypatch, name):
    whole = fit(name, brief)
    assert checkpoints.clear_checkpoints() > 0
    monkeypatch.setattr(training, "SAVE_EVERY", 0)
    steps.taken, steps.interrupt = 0, (3, 8, 13)  # once in each stage
    for _ in steps.interrupt:
        with pytest.raises(KeyboardInterrupt):
            fit(name, brief)
    resumed = fit(name, brief)
    assert steps.taken == 12 + 3
    assert same_weights(whole, resumed)
    assert whole.losses == resumed.losses


def test_a_time_limit_is_reported_and_the_next_fit_goes_on(brief, home, steps):
    assert "limit" in fit("okt", brief, time_limit=0).stopped
    assert steps.taken == 3
    assert fit("okt", brief).stopped is None
    assert steps.taken == 3 + 3 + 4 + 4  # later stages start again, on the finished base


def test_checkpoints_are_shared_only_where_the_work_is_the_same(brief, home, steps):
    cohort = read_log(course(range(20)))
    assert [m.fitted.network.prefix.shape[0] for m in sweep(cohort, [1, 6], brief)] == [0, 5]
    assert steps.taken == 4 + 4 + 2 * 4
    fit("okt", replace(brief, prefix=6))
    assert steps.taken == 16
    fit("okt", brief, seed=1)
    fit("okt", replace(brief, base_rate=0.1))
    fit("okt", brief, read_log(course(range(20)).replace("= 3", "= 4", regex=True)))
    assert steps.taken == 16 + 3 * 12


def test_a_damaged_checkpoint_is_trained_again(brief, home, steps):
    whole = fit("okt", brief)
    damages = (lambda content: content[: len(content) // 2], lambda _: b"", lambda _: b"junk")
    for file, damage in zip(sorted((home / "okt").iterdir()), damages, strict=True):
        file.write_bytes(damage(file.read_bytes()))
    assert same_weights(whole, fit("okt", brief))
    assert steps.taken == 2 * 12


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_is_the_same_model(trained, held_out, tmp_path, name):
    storage.save(trained[name], tmp_path / "model")
    loaded, queries = storage.load(tmp_path / "model"), everything(held_out)
    assert same_weights(loaded, trained[name])
    assert loaded.predict(queries) == trained[name].predict(queries)


def test_a_class_of_settings_is_saved_as_the_model_itself(brief, tmp_path):
    class Short(OKT):
        name, settings = "short", replace(brief, prefix=2)

    class Different(Short):
        def write(self, queries):
            return []

    storage.save(Short().fit(read_log(course(range(4)))), tmp_path / "model")
    loaded = storage.load(tmp_path / "model")
    assert (type(loaded), loaded.settings.prefix) == (OKT, 2)
    assert Different().saved_as is Different


def test_odd_logs(brief, held_out):
    queries = everything(held_out)
    no_code = read_log(course(range(3)).drop(columns="response"))
    assert set(codes(fit("okt", brief, no_code), queries)) == {""}
    lone = course([0]).assign(response=["x = 1\n" * 5000, None, "// nothing", "π"])
    model = fit("okt", brief, read_log(lone[:3]))
    assert len(model.predict(queries)) == len(queries)  # p3 is new to it
    assert len(model.predict(everything(no_code))) == len(no_code)
    assert model.predict(queries.take(slice(0))) == []


def test_validation_students_are_not_trained_on():
    learning, checking = validation_split(read_log(course(range(20))), 0)
    assert (len(learning.students), len(checking.students)) == (18, 2)
    assert not set(learning.students) & set(checking.students)


def test_the_forward_pass_is_gpt2s_whole_or_in_pieces(settings):
    gpt = GPT2LMHeadModel.from_pretrained(settings.base).transformer.eval()
    inputs = torch.randn(2, 9, 32, generator=torch.Generator().manual_seed(0))
    expected = gpt(inputs_embeds=inputs)[0]
    torch.testing.assert_close(forward(gpt, inputs, [])[0], expected)
    _, memory = forward(gpt, inputs[:, :5], [])
    torch.testing.assert_close(forward(gpt, inputs[:, 5:], memory)[0], expected[:, 5:])


@pytest.mark.parametrize("length", [1, 2, 30])
def test_a_new_prefix_leaves_the_generator_as_it_was(trained, settings, length):
    generator, prompt = trained["okt"].fitted.network.generator, torch.ones(1, 16)
    networks = (
        OKTNetwork(generator, settings),
        PrefixNetwork(generator, replace(settings, prefix=length)),
    )
    with torch.no_grad():
        plain, prefixed = (
            generator.loss(n.conditioning(prompt, prompt), [[9, 8, END]]) for n in networks
        )
    assert float(prefixed) == pytest.approx(float(plain), rel=0.01)


def test_the_control_takes_another_students_state_at_the_same_stage():
    pairs = [("a", "p"), ("a", "p"), ("a", "q"), ("b", "p"), ("b", "p")]
    log = read_log(pd.DataFrame(pairs, columns=["student", "exercise"]).assign(correct=1))
    assert first_attempts(everything(log)).tolist() == [True, False, True, True, False]
    assert shuffled(everything(log)).tolist() == [3, 4, 2, 0, 1]


def test_tidying_keeps_the_nesting_and_the_strings():
    code = 'if a:  \r\n\r\n  if b:\r\n       say("x  y")\r\n  c()\r\nd()\r\n'
    assert normalise_whitespace(code) == 'if a:\n\tif b:\n\t\tsay("x  y")\n\tc()\nd()'


WORDS = CodeTokenizer.fit([program(s, p) for s in range(4) for p in range(4)], 300)


@given(st.lists(st.text() | st.sampled_from(["\n", "\t", " ", "<|endoftext|>"])).map("".join))
def test_any_text_survives_as_tokens(text):
    [tokens] = WORDS.encode([text])
    assert END not in tokens
    assert WORDS.decode(tokens) == normalise_whitespace(text)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"prefix": 0}, "prefix is 0"),
        ({"steps": 2.5}, "steps is 2.5"),
        ({"rate": float("nan")}, "rate is nan"),
        ({"width": 18}, "multiple of 4"),
        ({"program_tokens": 60}, "it has 64 positions"),
    ],
)
def test_bad_settings_are_refused(brief, change, message):
    with pytest.raises(InputError, match=message):
        fit("okt", replace(brief, **change))


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(extras, "has_extra", lambda extra: False)
    with pytest.raises(InputError, match=r"whykt\[okt\]"):
        create("okt", "code")
