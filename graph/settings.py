"""What a user can choose about a trace."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypedDict, cast, get_args

from ..llm import LLMOptions, LLMSpec
from ..nodes import Mode
from ..nodes.recipes import RECIPES
from ..nodes.tasks import DEFAULT_TASK, Task, TaskSpec, load_task
from ..nodes.tasks.predictors import ModelSpec
from ..records import Bank, InputError
from ..records.exercise import has_words
from ..retrieval import DEFAULT_EMBEDDER, SelectorSpec
from ..retrieval.server import OnServer
from ..utils.errors import unknown, whole_number
from ..utils.output import FilePath
from ..utils.translation import LANGUAGES, language_code, listed
from .runs import RunStore

RecipeName = Literal["grounded", "paper", "direct"]
GraphSpec = Any  # what `build_graph` gives, a function that returns it, or FILE.py:NAME

_MOST = {"shots": 4096, "peers": 100, "seed": 2**31 - 1}


class ExplainOptions(TypedDict, total=False):
    """The keywords of `Settings` that leave each whole history in use, as a report needs."""

    select: SelectorSpec
    mode: Mode | None
    model: ModelSpec
    llm: LLMSpec
    llm_options: LLMOptions
    llm_probability: bool
    prompts: FilePath | None
    language: str
    embedder: str
    chroma: str | None
    seed: int


class TraceOptions(ExplainOptions, total=False):
    """The keywords of every function that traces. `Settings` describes them."""

    task: TaskSpec | None
    graph: GraphSpec
    recipe: RecipeName | None
    shots: int | None
    peers: int
    store: bool | RunStore


@dataclass(frozen=True)
class Settings:
    """Each field is the command-line option of the same name.

    Attributes:
        task: What is predicted: a name, a file, or a `Task`. By default the graph's, or else
            `right-or-wrong`.
        graph: A changed graph from `build_graph`, or `FILE.py:NAME`.
        select: How shots are picked: a name, a function, a `Selector` or a LangChain retriever.
        shots: Limits every node to this many answers. By default all are used, and 8 shown.
        mode: What an LLM is shown. By default the richest that the exercises allow.
        recipe: Who does what. By default the graph's, or else `grounded`.
        model: A predictor's name, which is fitted afresh, or a fitted one or its file.
        llm: A name such as `local` or `openai:MODEL`, a LangChain chat model, or a `Chat`.
        llm_options: How to call it.
        llm_probability: Ask the LLM for its own probability, even if that has no weight.
        prompts: A folder of edited templates.
        language: That of the explanation. One other than English, Chinese or Spanish needs an LLM,
            and is only for its part.
        peers: Adds how this many similar students did.
        embedder: A sentence-transformer's hub name or folder.
        chroma: The URL of a Chroma server to keep the index on.
        seed: For all that is random.
        store: Whether to keep runs for `whykt inspect`, or a function that keeps them elsewhere.
    """

    task: TaskSpec | None = None
    graph: GraphSpec = None
    select: SelectorSpec = None
    shots: int | None = None
    mode: Mode | None = None
    recipe: RecipeName | None = None
    model: ModelSpec = ""
    llm: LLMSpec = None
    llm_options: LLMOptions = field(default_factory=LLMOptions)
    prompts: FilePath | None = None
    language: str = "English"
    peers: int = 0
    embedder: str = DEFAULT_EMBEDDER
    chroma: str | None = None
    seed: int = 0
    store: bool | RunStore = True
    llm_probability: bool = False

    def __post_init__(self) -> None:
        self._set(task=self.task and load_task(self.task))
        if self.graph is not None:
            self._follow_graph()
        self._set(task=self.task or load_task(DEFAULT_TASK), recipe=self.recipe or "grounded")
        self._set(model=self.model or self.task_type.model)
        if self.chroma is not None:
            self._set(embedder=OnServer.at(self.embedder, self.chroma))
        if self.mode is not None and self.mode not in get_args(Mode):
            raise unknown("mode", self.mode, get_args(Mode))
        if self.recipe not in RECIPES:
            raise unknown("recipe", str(self.recipe), RECIPES)
        for name, most in _MOST.items():
            if (value := getattr(self, name)) is not None:
                self._set(**{name: whole_number(name, value, most=most)})

    def _follow_graph(self) -> None:
        from .builder import load_graph  # LangGraph loads only if it runs

        graph = load_graph(self.graph)
        if self.recipe not in (None, graph.recipe.name):
            raise InputError(f"The graph has the {graph.recipe.name} recipe, not {self.recipe}.")
        if self.task and graph.task and _identity(self.task_type) != _identity(graph.task):
            raise InputError(
                f"The graph was built for the {graph.task} task, and this {self.task} task is "
                "another. Give the task in one place."
            )
        self._set(graph=graph, recipe=graph.recipe.name, task=graph.task or self.task)

    def _set(self, **values: Any) -> None:
        for name, value in values.items():
            object.__setattr__(self, name, value)

    @property
    def task_type(self) -> Task[Any]:
        return cast(Task[Any], self.task)

    @property
    def uses_model(self) -> bool:
        """Whether the recipe has a model's prediction. If not, it needs an LLM."""
        return RECIPES[str(self.recipe)].uses_model

    @property
    def has_llm(self) -> bool:
        return self.llm is not None and self.llm != "none"

    @property
    def has_own_nodes(self) -> bool:
        """Whether the user has changed the graph, directly or through the task."""
        return self.graph is not None or bool(self.task_type.replace or self.task_type.after)

    def check_llm(self) -> None:
        if not (self.has_llm or self.uses_model):
            raise InputError(f"The {self.recipe} recipe needs an LLM. Try --llm local.")

    def check_language(self) -> None:
        if language_code(self.language) is None and not self.has_llm:
            shipped = listed([names[0] for names in LANGUAGES.values()], "or")
            raise InputError(f"With no LLM, the language is {shipped}; not {self.language!r}.")

    @classmethod
    def of(cls, options: Any) -> "Settings":
        known = [part.name for part in fields(cls)]
        for name in options.keys() - known:
            raise unknown("option", name, known)
        return cls(**options)


def _identity(task: Task[Any]) -> object:
    """By names, since a task's file gives a new class each time that it is loaded."""
    return task.name, type(task).__qualname__, sorted(task.replace), sorted(task.after)


def mode_for(bank: Bank, wanted: Mode | None) -> Mode:
    """By default the richest mode that the exercises allow."""
    text = any(exercise.text for exercise in bank)
    if wanted == "moderate" and not text:
        raise InputError("The moderate mode needs exercise text. Give it with --exercises.")
    named = any(map(has_words, {name for exercise in bank for name in exercise.concepts}))
    return wanted or ("moderate" if text else "sparse" if named else "scant")
