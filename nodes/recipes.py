"""The three recipes, and the form of each node that they use."""

from . import direct, paper
from .analyse import analyse
from .check import check
from .context import Recipe
from .explain import explain
from .interpret import interpret
from .observe import observe, observe_shots_alone
from .predict import predict

GROUNDED = Recipe(
    "grounded",
    {
        "observe": observe,
        "analyse": analyse,
        "interpret": interpret,
        "predict": predict,
        "explain": explain,
        "check": check,
    },
    uses_model=True,
)
PAPER = Recipe(
    "paper",
    {
        "observe": observe_shots_alone,
        "analyse": paper.analyse,
        "interpret": paper.interpret,
        "predict": paper.predict,
        "explain": paper.explain,
        "check": paper.check,
    },
    uses_model=False,
)
DIRECT = Recipe(
    "direct",
    {
        "observe": observe_shots_alone,
        "analyse": analyse,
        "predict": direct.predict,
        "check": direct.check,
        "explain": direct.explain,
    },
    uses_model=False,
)
RECIPES = {recipe.name: recipe for recipe in (GROUNDED, PAPER, DIRECT)}
