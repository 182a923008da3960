"""The `Tracer`: the one thing that runs the graph."""

import logging
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any, Unpack, cast
from uuid import uuid4

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.graph.state import CompiledStateGraph
from typing_extensions import TypedDict

from ..llm import LLMOptions, connect, map_concurrently, private, private_graph
from ..models import Predictor
from ..models.blend import llm_weight
from ..models.sittings import with_test_marked
from ..nodes import Context, Mode, Prediction, Prompts, State
from ..nodes.llm_call import RecordedChat
from ..nodes.state import DEFAULT_SHOTS
from ..nodes.tasks.predictors import is_fitted, predict_values, selector_context
from ..records import InputError, LogSource, Queries, Source, WhyktError, read_log
from ..records.moments import epoch_seconds_of
from ..retrieval import ExerciseIndex, Selector
from ..utils.translation import language_name
from . import runs
from .builder import LOOP_EXITS, TraceGraph, build_graph
from .cluster import Workers
from .held_out import CohortModels, HeldOutModels
from .request import Id, RequestOptions, supposed_texts, trace_request
from .result import Step, Trace
from .settings import Settings, TraceOptions, mode_for
from .state import TARGET_FIELDS, GraphState, Json, StateCodec, TraceRequest, TypedState
from .steps import DRY_RUN, STAGE, RecordedNode, StageChannel, sending_state
from .targets import TargetFinder, checked_ratings, supposed_answers, supposed_note
from .wiring import FINISH, LOAD

_BULK = "whykt_bulk"  # in a run's config, if it is one of many
_TRACES_A_JOB = 100  # on a cluster
_SPARE_ROUNDS = 50  # how often a run may go through every node, beyond once for each shot


class Paused(WhyktError):
    """A node called `interrupt`. Resume with `tracer.graph.invoke(Command(resume=...), config)`."""

    def __init__(self, message: str, config: RunnableConfig | None = None) -> None:
        super().__init__(message)
        self.config = config


class Tracer:
    """Traces the students of a log, each with models that have learnt only from the others.

    Args:
        log: Files, a folder, a data set's name, a DataFrame or a `Log`.
        exercises: A table of exercises, as for `read_log`.
        checkpointer: Any of LangGraph's, so that runs of `graph` can pause and resume.
        models: Gives the models for a student's id, in place of fits on the rest of `log`. It is
            also told whether the trace sees all of their answers.
        explain: If false, each run ends at the prediction.
        options: The fields of `Settings`, such as `graph`, `select`, `shots` and `llm`.

    Attributes:
        graph: The compiled graph. It takes `{"student", "exercise"}` or `{"student", "at"}`, and
            gives `{"trace"}`.

    Example:
        >>> tracer = Tracer("demo", select="similar", store=False)
        >>> tracer.trace("s1", "5").prediction.verdict
        'wrong'
        >>> tracer.graph.invoke({"student": "s1", "at": 3})["trace"]["student"]
        's1'
    """

    def __init__(
        self,
        log: LogSource,
        exercises: Source | None = None,
        *,
        checkpointer: BaseCheckpointSaver[Any] | None = None,
        models: Callable[[str, bool], CohortModels] | None = None,
        explain: bool = True,
        **options: Unpack[TraceOptions],
    ) -> None:
        self.settings = settings = Settings.of(options)
        self.log, self.task = read_log(log, exercises=exercises), settings.task_type
        self.task.check_log(self.log)
        bank = self.log.bank
        self.mode: Mode = mode_for(bank, settings.mode)
        self.selector = self.task.selector(settings.select, bank, settings.seed, settings.embedder)
        self.prompts, self._index = Prompts(settings.prompts), ExerciseIndex(settings.embedder)
        if models is None:  # the class is read as its report reads it
            self.log = with_test_marked(self.log)
            if not is_fitted(settings.model, self.task):  # a file's concepts are the log's own
                self.log = replace(self.log, bank=self.log.bank.with_quiz_topics())
        self.models = models or HeldOutModels.of_class(self.log, settings)
        seed = settings.llm_options.seed or settings.seed
        self.chat = connect(settings.llm, replace(settings.llm_options, seed=seed))
        settings.check_llm()
        settings.check_language()
        builder: TraceGraph = settings.graph or build_graph(str(settings.recipe))
        self.builder = builder.with_task(self.task)
        self._checkpointer, self._explain, self._store = checkpointer, explain, settings.store
        self._answer_counts = self.log.lengths.tolist()
        self._codec, self._targets = StateCodec(self.log, self.task), TargetFinder(self.log)

    def trace(
        self, student: Id, exercise: Id | None = None, **request: Unpack[RequestOptions]
    ) -> Trace:
        """Say what a student knows, how they will do on an exercise, and why.

        Args:
            student: The student's id.
            exercise: Predict this, after their whole history. By default one is chosen.
            request: `at`, `rate`, `now` and `suppose`, as for `whykt.trace`.
        """
        return self.run(trace_request(student, exercise, **request))

    def stream(
        self, student: Id, exercise: Id | None = None, **request: Unpack[RequestOptions]
    ) -> Iterator[Step | Trace]:
        """As `trace`, but giving each node's `Step` as it finishes, and then the `Trace`."""
        config, state, given = self._config(), {}, 0
        states = self.graph.stream(
            trace_request(student, exercise, **request), config, stream_mode="values"
        )
        while True:
            with _running():  # for each step, so that it never covers the caller's own code
                following = next(states, None)
            if following is None:
                break
            state = following
            yield from map(Step.from_dict, state.get("steps", [])[given:])
            given = len(state.get("steps", []))
        yield self._result(state, config)

    async def atrace(
        self, student: Id, exercise: Id | None = None, **request: Unpack[RequestOptions]
    ) -> Trace:
        """As `trace`, without blocking the event loop."""
        *_, last = [item async for item in self.astream(student, exercise, **request)]
        return cast(Trace, last)

    async def astream(
        self, student: Id, exercise: Id | None = None, **request: Unpack[RequestOptions]
    ) -> AsyncIterator[Step | Trace]:
        """As `stream`, without blocking the event loop."""
        config, state, given = self._config(), {}, 0
        states = self.graph.astream(
            trace_request(student, exercise, **request), config, stream_mode="values"
        )
        while True:
            with _running():
                following = await anext(states, None)
            if following is None:
                break
            state = following
            for step in state.get("steps", [])[given:]:
                yield Step.from_dict(step)
            given = len(state.get("steps", []))
        yield self._result(state, config)

    def run(self, request: TraceRequest, bulk: bool = False, dry_run: bool = False) -> Trace:
        """One run of the graph.

        Args:
            request: The graph's input.
            bulk: Ranks shots with numpy and not by a query of Chroma, and makes a spent budget
                raise `BudgetSpent`. Otherwise that counts as a failed call, and the trace goes on.
            dry_run: Says that the LLM's replies are made up, so a user's node may fail on them.
        """
        config = self._config(bulk, dry_run)
        with _running():
            *_, state = self.graph.stream(request, config, stream_mode="values")
        return self._result(state, config)

    def run_many(
        self, requests: Iterable[TraceRequest], workers: Workers | None = None
    ) -> Iterator[Trace]:
        """Traces in order, as many at a time as the LLM takes.

        With an LLM the graph runs here even if `workers` is a cluster, since the key, the budget
        and the cache are here. If the budget runs out, the finished traces come before the error.
        """
        run = partial(self.run, bulk=True)
        if self.chat and self.chat.concurrency > 1:
            return map_concurrently(run, requests, self.chat.concurrency)
        if self.chat or workers is None or not workers.remote:
            return map(run, requests)
        for part in (self.log, self.task, self.models, self):
            workers.share(part)
        waiting = iter(requests)
        jobs = iter(lambda: list(islice(waiting, _TRACES_A_JOB)), [])
        done = workers.map(partial(_run_on_worker, self, job) for job in jobs)
        return map(self.stored, chain.from_iterable(done))

    def model_for(self, student: Id) -> Predictor[Any]:
        """The model that has not learnt from this student."""
        return self.models(str(student), self.settings.shots is None).model

    def varied(self, **changes: Any) -> "Tracer":
        """A tracer with other settings, which shares this one's fits, selector and connection."""
        shared = {"select": self.selector, "llm": self.chat, "explain": self._explain}
        options: Any = vars(self.settings) | shared | changes
        return Tracer(self.log, models=self.models, **options)

    @property
    def has_llm_weight(self) -> bool:
        """Whether the LLM's probability counts in the model's. Only a fitted model has a weight."""
        given = self.models.given if isinstance(self.models, HeldOutModels) else None
        return bool(given and self.chat and llm_weight(given, self.chat.name))

    def stored(self, trace: Trace) -> Trace:
        """The trace with the id of its stored run, unless storing is off or fails."""
        return replace(trace, run=self._save(trace, trace.to_dict())) if self._store else trace

    def _save(self, trace: Trace, result: Json) -> str | None:
        if not self._store:
            return None
        save = runs.save_run if self._store is True else self._store
        students = [trace.student, *(peer.student for peer in trace.peers)]
        try:
            return save(runs.run_body(result, trace.steps, self._ordered.wiring()), students)
        except WhyktError as error:  # the finished trace matters more than its copy
            self._store = False
            logging.getLogger(__name__).warning("Runs are not being stored: %s", error)
            return None

    @cached_property
    def _ordered(self) -> TraceGraph:
        return self.builder.in_order()

    @cached_property
    def graph(self) -> CompiledStateGraph[Any, Any, Any, Any]:
        """The builder's nodes, each given its context and recorded, and compiled."""
        graph = self._ordered.copy()
        graph.replace(LOAD, self._load).replace(FINISH, self._finish)
        if not self._explain:
            graph.end_before("explain", "check")
        own_keys = frozenset(graph.channels.keys() - GraphState.__annotations__.keys())
        # A node's own schema may name few keys, but its context is made from all of them.
        graph.channels[STAGE] = StageChannel(str, STAGE)
        channels = graph.channels | graph.managed
        every_key = cast(Any, TypedDict)("GraphState", dict.fromkeys(channels, Any))
        graph.schemas[every_key] = channels
        for name in (graph.nodes.keys() & graph.actions.keys()) - {LOAD, FINISH}:
            spec, action = graph.nodes[name], graph.actions[name]
            node = RecordedNode(
                node=name,
                action=action,
                runnable=cast(Any, spec.runnable),
                schema=spec.input_schema,
                producer=self._producer(name, action),
                is_stage=name in graph.stages,
                own_keys=own_keys,
                codec=self._codec,
                context_for=self._node_context,
            )
            graph.nodes[name] = replace(spec, runnable=node, input_schema=every_key)
        for branches in graph.branches.values():
            for name in branches.keys() - LOOP_EXITS.keys():
                path = sending_state(branches[name].path, branches[name].input_schema)
                branches[name] = branches[name]._replace(path=path, input_schema=every_key)
        rounds = (self.settings.shots or DEFAULT_SHOTS) + _SPARE_ROUNDS
        compiled = graph.compile(self._checkpointer, name="whykt")
        return private_graph(compiled.with_config(recursion_limit=rounds * len(graph.nodes)))

    def _node_context(self, state: Json, config: RunnableConfig) -> Context:
        _check_request_unchanged(state)
        return self.context(state, config.get("configurable", {}).get(_BULK, False))

    def context(self, state: Json, bulk: bool = False) -> Context:
        """The context of a node that is given this plain state. Its `state` is the typed view."""
        settings, student = self.settings, str(state["student"])
        whole_past = state["earlier"] == self._answer_counts[self.log.student_code(student)]
        others = self.models(student, whole_past and settings.uses_model and settings.shots is None)

        def sample() -> Any:
            query = Queries.after(typed["past"], typed["target"])
            return predict_values(self.task, others.model, query)[0]

        def students() -> list[str]:
            peers = (state.get("observation") or {}).get("peers", ())
            return [state["student"], *(peer["student"] for peer in peers)]

        typed = TypedState(state, partial(self._codec.decode, sample=sample))
        return Context(
            task=self.task,
            recipe=self.builder.recipe,
            model=others.model,
            filter=others.filter,
            cohort=others.cohort,
            selector=self._selector_for(student, others, bulk),
            shots=settings.shots,
            peers=settings.peers,
            mode=self.mode,
            language=language_name(settings.language),
            prompts=self.prompts,
            llm=RecordedChat(self.chat, students, stop_at_budget=bulk),
            state=cast(State, typed),
            llm_probability=self._wants_llm_probability,
            prediction_only=self._prediction_only,
        )

    def _selector_for(self, student: str, others: CohortModels, bulk: bool) -> Selector:
        selector = self.selector if bulk else self.selector.for_one_trace()
        if not selector.uses_context:
            return selector
        if not self.settings.uses_model and isinstance(self.models, HeldOutModels):
            others = self.models.of_default_model(student)  # the recipe's own is a mere baseline
        return selector.with_context(
            selector_context(self.task, others.model, others.cohort, self._index)
        )

    def first_state(self, request: Mapping[str, Any]) -> Json:
        """The plain state that observe is given for a request."""
        past, target, earlier, note = self._targets.find(request)
        student = str(past.students[0])
        given = self.models.given if isinstance(self.models, HeldOutModels) else None
        if given is not None and request.get("at") is not None:
            own = self.log.of_students([self.log.student_code(student)])
            if given.learnt_from(own)[0] > earlier:
                raise InputError(
                    f"The model was fitted on answer #{earlier + 1} of student {student!r}, so it "
                    "can't predict it. Leave out --model, or fit it on other students."
                )
        rate, now = request.get("rate") or (), request.get("now")
        if rate and not self.settings.uses_model:
            raise InputError(f"The {self.settings.recipe} recipe takes no ratings. Use grounded.")
        supposed = supposed_answers(supposed_texts(request.get("suppose") or ()), past)
        if supposed and len(past) < earlier:
            raise InputError(
                "A supposed answer follows the whole past, so it can't go with `seen`."
            )
        answers, ratings = [*past.answers(), *supposed], checked_ratings(rate, past)
        target = replace(target, number=earlier + len(supposed) + 1)
        if (only := request.get("only")) is not None:
            answers = [each for each in answers if each.number in set(only)]
        return {
            "supposed": [each.number for each in supposed],
            "today": None if now in (None, "") else epoch_seconds_of(now, self.log),
            "student": student,
            "loaded_student": student,
            "note": f"{note} {supposed_note(supposed)}".strip(),
            "earlier": len(past),
            "past": self._codec.first_rows(student, answers),
            **self._codec.encode({"target": target, "ratings": ratings}),
            **{
                key: []
                for key in ("knowledge", "interpretations", "explanation", "rejected", "steps")
            },
            **dict.fromkeys(("observation", "prediction", "trace", "run")),
            "retrying": False,
            "extras": {},
        }

    def _load(self, state: GraphState) -> Json:
        """None empties a key, so that a later run on this thread inherits nothing from it."""
        return self.first_state(state) | dict.fromkeys(("extras", "steps", *TARGET_FIELDS))

    def _finish(self, state: GraphState) -> Json:
        _check_request_unchanged(state)
        trace = self._trace(cast(Json, state))
        result = trace.to_dict()
        return {STAGE: FINISH, "trace": result, "run": self._save(trace, result)}

    def _result(self, state: Json, config: RunnableConfig) -> Trace:
        if "__interrupt__" in state:
            advice = (
                "Resume it with tracer.graph and this error's config."
                if self._checkpointer
                else "To resume such a run, give the Tracer a checkpointer and use tracer.graph."
            )
            raise Paused(f"A node called interrupt(). {advice}", config)
        return replace(self._trace(state), run=state.get("run"))

    def _trace(self, state: Json) -> Trace:
        context = self.context(state)
        typed, steps = context.state, list(map(Step.from_dict, state["steps"]))
        observation, note = typed["observation"], state["note"]
        if observation.limited:
            used = f"{len(observation.answers)} of the student's {state['earlier']} earlier answers"
            note = f"{note} Only {used} are used: the shots.".strip()
        return Trace(
            student=state["student"],
            exercise=typed["target"].exercise,
            note=note,
            shots=observation.shots,
            knowledge_state=typed["knowledge"],
            topics_help=context.filter.tags_help if self.settings.uses_model else None,
            misconceptions=observation.misconceptions,
            interpretations=typed["interpretations"],
            prediction=typed.get("prediction") or Prediction(None, "no node"),
            claims=typed["explanation"],
            rejected=typed["rejected"],
            peers=observation.peers,
            extras=state["extras"],
            failures=[failure for step in steps for failure in step.failures],
            settings=self._described(context.model),
            steps=steps,
        )

    def _described(self, model: Predictor[Any]) -> Json:
        settings = self.settings
        return {
            "task": self.task.name,
            "graph": settings.graph and settings.graph.label,
            "select": self.selector.name,
            "shots": settings.shots,
            "mode": self.mode,
            "recipe": settings.recipe,
            "model": model.name if settings.uses_model else None,
            "llm": self.chat and self.chat.name,
            "prompts": self.chat and self.prompts.digest,
            "language": settings.language,
            "peers": settings.peers,
            "seed": settings.seed,
        }

    def _producer(self, name: str, action: Any) -> str | None:
        if name not in self.builder.own_nodes:
            return None
        of_task = action in (*self.task.replace.values(), *self.task.after.values())
        return f"{self.task.name} task" if of_task else f"{name} node"

    @cached_property
    def _wants_llm_probability(self) -> bool:
        """An evaluation scores it, and a user's own node, task or prompts may be about it."""
        own_task = not type(self.task).__module__.startswith("whykt.")
        customised = own_task or self.builder.own_nodes or self.settings.prompts
        return bool(self.settings.llm_probability or not self._explain or customised)

    @cached_property
    def _prediction_only(self) -> bool:
        """Whether nothing in a run reads what only an explanation needs."""
        if self._explain or self.builder.own_nodes:
            return False
        recipe = self.builder.recipe.name
        return not (self.chat and self.prompts.shows("predict", "interpretations", recipe))

    def _config(self, bulk: bool = False, dry_run: bool = False) -> RunnableConfig:
        thread = {"thread_id": uuid4().hex} if self._checkpointer else {}
        return {"configurable": {_BULK: bulk, DRY_RUN: dry_run, **thread}}

    def __reduce__(self) -> tuple[Any, ...]:
        """For a Ray worker: with objects in place of file names, no LLM, and storing nothing."""
        given = self.models.given if isinstance(self.models, HeldOutModels) else None
        here = {"llm": None, "llm_options": LLMOptions(), "prompts": None, "store": False}
        options = vars(self.settings) | here | {"select": self.selector}
        options |= {"model": given or self.settings.model}
        return partial(Tracer, models=self.models, explain=self._explain, **options), (self.log,)


def _check_request_unchanged(state: Mapping[str, Any]) -> None:
    """Otherwise a trace could give one student's answers under another's id."""
    edited = [key for key in TARGET_FIELDS if state.get(key) is not None]
    if str(state["student"]) != state["loaded_student"]:
        edited.append("student")
    if edited:
        raise InputError(f"The request's {edited[0]} can't change after load. Start a new run.")


@contextmanager
def _running() -> Iterator[None]:
    """Keeps LangSmith out, and reports a fault in a user's wiring as bad input."""
    try:
        with private():
            yield
    except GraphRecursionError as error:
        raise InputError("A loop in the graph doesn't end. Check its conditions.") from error
    except InvalidUpdateError as error:
        raise InputError(f"The graph's nodes conflict. {str(error).splitlines()[0]}") from error


def _run_on_worker(tracer: Tracer, requests: list[TraceRequest]) -> list[Trace]:
    return list(tracer.run_many(requests))
