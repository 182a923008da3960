"""What a node is given besides the state: fitted models, settings and the LLM."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, TypeVar, overload

from pydantic import BaseModel

from ..models import KnowledgeFilter, Predictor
from ..records import Answer, Exercise
from ..retrieval import Cohort, Selector
from .forms import Form
from .llm_call import Labels, Question, RecordedChat, ReplyFormat, reply_format
from .prompts import Prompts, TemplateSpec
from .rendering import Cut, Mode, Renderer
from .state import State, Update
from .tasks import Task

Model = TypeVar("Model", bound=BaseModel)

Node = Callable[[State, "Context"], Update]


@dataclass(frozen=True)
class Recipe:
    """Who does what in a trace. `whykt.graph.builder` joins a recipe's nodes."""

    name: str
    nodes: Mapping[str, Node]
    uses_model: bool  # if not, an LLM predicts alone, and sees nothing but the shots


@dataclass(frozen=True, kw_only=True)
class LLMContext:
    """The part of a context that asks the LLM. It needs no student."""

    llm: RecordedChat
    prompts: Prompts
    system: TemplateSpec = "system"

    @overload
    def ask(self, template: TemplateSpec, schema: type[Model], /, **values: Any) -> Model: ...

    @overload
    def ask(self, template: TemplateSpec, schema: Form | Labels, /, **values: Any) -> Any: ...

    def ask(self, template: TemplateSpec, schema: Any, /, **values: Any) -> Any:
        """Ask the LLM. The call is recorded, counted against the budget and cached.

        A prompt that is too long is cut, and an unusable reply is asked for once more.

        Args:
            template: Jinja text, the `Path` of a file of it, or the name of one of whykt's own
                templates. It may use `shots`, `target`, `question`, `others`, `knowledge`,
                `interpretations`, `prediction`, `extras`, `form`, `language` and `recipe`.
            schema: A pydantic model, or a form of `Choice` and `Writing`; or a tuple of words, to
                get a probability for each.
            values: Further placeholders. Text is quoted, so that it can't pass for an instruction.
                A function is given the `Renderer`, and its result is used as it is.

        Raises:
            CallFailed: If there is no LLM, or no usable reply. Unless the node catches this, it
                changes nothing, the trace lists the failure, and the graph goes on.

        Example:
            >>> class Hint(BaseModel):
            ...     hint: str
            >>> context.ask("Give a hint for {{ target }}.", Hint).hint  # doctest: +SKIP
        """
        return self.ask_with(template, reply_format(schema), values)

    def ask_with(
        self,
        template: TemplateSpec,
        wanted: ReplyFormat,
        values: Mapping[str, Any],
        faults: Sequence[str] = (),
    ) -> Any:
        """As `ask`, with any `ReplyFormat`. The LLM is told the `faults` of an earlier reply."""
        placeholders = {**self._placeholders(), **values}
        parts = self.system, template, placeholders, wanted, self.renderer, len(self._shots())
        return Question(self.prompts, *parts).ask(self.llm, faults)

    def renderer(self, cut: Cut | None = None) -> Renderer:
        return Renderer("moderate", [], Exercise(""), cut)

    def _shots(self) -> Sequence[Answer]:
        return []

    def _placeholders(self) -> dict[str, Callable[[Renderer], Any]]:
        return {}


@dataclass(frozen=True, kw_only=True)
class Context(LLMContext):
    """What one execution of a node may use. Nothing here has seen an answer that is hidden from it.

    Attributes:
        task: What is predicted.
        model: The predictor, fitted on other students.
        filter: Gives mastery.
        cohort: The other students' first attempts.
        selector: Picks the shots.
        llm: Records each call. Prefer `ask`.
    """

    task: Task[Any]
    recipe: Recipe
    model: Predictor[Any]
    filter: KnowledgeFilter
    cohort: Cohort
    selector: Selector
    shots: int | None  # a number limits every node to that many answers
    peers: int
    mode: Mode
    language: str
    state: State  # what `ask` fills its placeholders from
    llm_probability: bool = False  # whether it is wanted, even if it has no weight
    prediction_only: bool = False  # if so, nothing will read interpretations or factors

    @property
    def template_language(self) -> str:
        """In the paper's recipes the templates' words go to the checker, which reads English."""
        return self.language if self.recipe.uses_model else "English"

    @property
    def has_llm(self) -> bool:
        return self.llm.connected

    def renderer(self, cut: Cut | None = None) -> Renderer:
        """Puts records and findings into words for an LLM, hiding what the mode hides."""
        target = self.state["target"].exercise
        return Renderer(self.mode, self._shots(), target, cut, self.task.render)

    def _shots(self) -> Sequence[Answer]:
        return self.state["observation"].shots if "observation" in self.state else []

    def _placeholders(self) -> dict[str, Callable[[Renderer], Any]]:
        """Each is worked out only if the template uses it."""
        state = self.state
        found: dict[str, Callable[[Renderer], Any]] = {
            "language": lambda _: self.language,
            "recipe": lambda _: self.recipe.name,
            "question": lambda _: self.task.question,
            "target": lambda view: self.task.render_target(state["target"].exercise, view),
            "interpretations": lambda view: view.interpretations(state["interpretations"]),
            "extras": lambda view: view.extras(state["extras"]),
        }
        if "observation" in state:
            found["shots"] = lambda view: view.shots(state["observation"].shots)
            found["others"] = lambda view: view.others(state["observation"])
            found["knowledge"] = lambda view: view.knowledge(
                state["observation"].needed(state["knowledge"]), counts=True
            )
        if "prediction" in state:
            found["prediction"] = lambda view: view.prediction(state["prediction"])
        return found


def built_in(node: Node) -> Node:
    """Mark the default form of a node. Calling it runs the form that the trace's recipe has.

    So a user's node can build on `observe` or `predict` under any recipe, and with a changed state.
    """

    @wraps(node)
    def run(state: State, context: Context) -> Update:
        own = context.recipe.nodes.get(node.__name__, run)
        return (node if own is run else own)(state, replace(context, state=state))

    return run
