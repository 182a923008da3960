# These folders are beside this one in the repository, and inside it once installed.
# pyright: reportMissingImports=false
from .eval import compare as compare
from .eval import evaluate as evaluate
from .eval import fit as fit
from .eval import replay as replay
from .graph import Trace as Trace
from .graph import Tracer as Tracer
from .graph import build_graph as build_graph
from .graph import trace as trace
from .records import InputError as InputError
from .records import Log as Log
from .records import convert as convert
from .records import read_log as read_log
from .teaching.advice import recommend as recommend
from .teaching.annotation import annotate as annotate
from .teaching.quiz import quiz as quiz
from .teaching.report import class_report as class_report

__version__: str
