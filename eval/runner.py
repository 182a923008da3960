"""Running experiments on one split: check them all, say what they will cost, fit, and predict."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from ..graph.cluster import Workers, workers_at
from ..graph.estimate import SAMPLE, Approval, Estimate, estimate, warn_of_llm
from ..graph.held_out import HeldOutModels, fit_folds
from ..graph.result import Trace
from ..graph.settings import mode_for
from ..llm import BudgetSpent, LLMOptions
from ..llm.metered import MeteredChat
from ..models import Predictor
from ..nodes.tasks import Task
from ..nodes.tasks.predictors import model_name, predict_values, selector_context
from ..records import InputError, Queries
from ..retrieval import DEFAULT_EMBEDDER, Cohort, ExerciseIndex, Selector, SelectorSpec
from ..retrieval.registry import is_seeded
from ..retrieval.selectors import Retrieval
from ..utils.arrays import Ints
from ..utils.progress import progress
from .experiment import LLM_ALONE, Experiment
from .leaks import check_no_leak
from .predictions import Predictions
from .split import Batch, Design, Split, Targets

if TYPE_CHECKING:
    from ..graph import Tracer

ANSWERS_AT_ONCE = 500_000


class Runner:
    """Runs experiments. They share their targets, selectors and fits wherever those are equal.

    `fits` is what other `HeldOutModels` of the split's training log have `shared`.
    """

    def __init__(self, split: Split, fits: dict[object, Any] | None = None) -> None:
        self.split = split
        self.calls_made = 0  # not counting cached ones; all experiments share one budget
        self._targets: dict[Design, Targets] = {}
        self._selectors: dict[object, Selector] = {}
        self._models: dict[object, HeldOutModels] = {}
        self._fits = {} if fits is None else fits
        self._checked_tasks: set[Task[Any]] = set()

    def run(
        self,
        experiments: Sequence[Experiment],
        approve: Approval | None = None,
        ray: str | None = None,
    ) -> list[Predictions]:
        """The predictions of each experiment. `ray` is the address of a cluster to use."""
        for each in experiments:
            self.describe(each)
        with workers_at(ray) as workers:
            with_llm = [each for each in experiments if each.settings.has_llm]
            warn_of_llm(workers, bool(with_llm))
            if approve:
                approve(*self._cost(with_llm))
            for log in (self.split.train, self.split.test):
                workers.share(log)
            self._fit(experiments, workers)
            results = self._predict(experiments, workers)
        for experiment, result in zip(experiments, results, strict=True):
            fits = self.models(experiment).fits.values()
            result.fit_stopped = next(filter(None, (fit.model.stopped for fit in fits)), None)
        return results

    def describe(self, experiment: Experiment) -> dict[str, Any]:
        """Its settings by name, None where one plays no part. Fails if one is unusable."""
        settings = experiment.settings
        self.models(experiment)
        if experiment.task not in self._checked_tasks:
            for log in dict.fromkeys([self.split.train, self.split.test]):
                experiment.task.check_log(log)
            self._checked_tasks.add(experiment.task)
        picks_shots = experiment.runs_graph or settings.shots is not None
        selector = self.selector(experiment) if picks_shots else None
        tracer = self.tracer(experiment) if experiment.runs_graph else None
        llm_settings = {
            "llm": tracer and tracer.chat and tracer.chat.name,
            "recipe": settings.recipe,
            "mode": mode_for(self.split.test.bank, settings.mode),
            "prompts": str(settings.prompts or "built-in"),
            "prompts_hash": tracer and tracer.prompts.digest,
            "language": settings.language,
            "peers": settings.peers,
            "temperature": settings.llm_options.temperature,
        }
        return {
            "task": experiment.task.name,
            "graph": settings.graph and settings.graph.label,
            "model": model_name(settings.model) if settings.uses_model else LLM_ALONE,
            "select": selector and selector.name,
            "shots": settings.shots,
            **(llm_settings if settings.has_llm else dict.fromkeys(llm_settings)),
            "embedder": settings.embedder if _embeds(selector) else None,
            "seed": settings.seed,
            **asdict(experiment.design),
        }

    # What experiments share.

    def targets(self, design: Design) -> Targets:
        """The answers that a design predicts."""
        if design.sampling not in self._targets:
            self._targets[design.sampling] = Targets.draw(self.split.test, design, self.split.seed)
        return self._targets[design.sampling]

    def narrow(self, design: Design, index: Ints) -> None:
        """From now on, predict only these of a design's targets."""
        self._targets[design.sampling] = self.targets(design).take(index)

    def selector(self, experiment: Experiment, repeat: int = 0) -> Selector:
        """`random` has a seed for each repeat. Any other is shared, with what it has embedded."""
        task, settings = experiment.task, experiment.settings
        spec, embedder = settings.select, settings.embedder
        seed = LLMOptions(seed=settings.seed, repeat=repeat).sampling_seed
        name = spec if isinstance(spec, str) else id(spec)
        key = (
            type(task),
            name,
            embedder,
            seed if isinstance(spec, str) and is_seeded(spec) else None,
        )
        if key not in self._selectors:
            self._selectors[key] = task.selector(spec, self.split.test.bank, seed, embedder)
        return self._selectors[key]

    def check_selectors(self, task: Task[Any], specs: Iterable[SelectorSpec]) -> None:
        """A wrong name is an error even where no shots are picked."""
        for spec in filter(None, specs):
            task.selector(spec, self.split.test.bank, 0, DEFAULT_EMBEDDER)

    def models(self, experiment: Experiment) -> HeldOutModels:
        """Its model for each fold. One that came fitted must not know the test students."""
        settings, folds = experiment.settings, self.split.folds(experiment.design)
        key = (folds, type(experiment.task), settings.model, settings.seed, settings.embedder)
        if key not in self._models:
            self._models[key] = HeldOutModels(folds, settings, self._fits)
            if (given := self._models[key].given) is not None:
                self._check_testable(given, experiment)
        return self._models[key]

    def _check_testable(self, model: Predictor[Any], experiment: Experiment) -> None:
        name = model_name(experiment.settings.model)
        if known := int((model.learnt_from(self.split.test) > 0).sum()):
            raise InputError(
                f"{name}: this model was fitted on {known:,} of the students in "
                f"{self.split.test.source}, so it can't be scored on them. Test it on other "
                "students, or name a model to fit afresh."
            )
        if experiment.design.cohort is not None:
            raise InputError(f"{name}: it is fitted already, so --cohort can't apply.")

    def tracer(self, experiment: Experiment, repeat: int = 0, explain: bool = False) -> "Tracer":
        """A tracer of the test students, whose LLM has what is left of the budget of calls."""
        from ..graph import Tracer  # LangGraph loads only if it runs

        calls = experiment.settings.llm_options
        if calls.max_calls is not None:
            calls = replace(calls, max_calls=max(calls.max_calls - self.calls_made, 0))
        if calls.temperature:  # at 0, the same prompt isn't worth paying for twice
            calls = replace(calls, repeat=calls.repeat + repeat)
        changes = {"select": self.selector(experiment, repeat), "llm_options": calls}
        options: Any = vars(experiment.settings) | changes
        return Tracer(self.split.test, models=self.models(experiment), explain=explain, **options)

    # The steps of `run`.

    def _cost(self, experiments: list[Experiment]) -> tuple[Estimate, bool]:
        """An estimate from a sample of each one's first batch, and whether any LLM is remote."""
        total, remote = Estimate(), False
        for each in experiments:
            targets, batch = self.targets(each.design), self._batches(each)[0]
            spread = np.unique(np.linspace(0, len(batch.index) - 1, SAMPLE).astype(int))
            tracer = self.tracer(each, batch.repeat)
            total += estimate(tracer, targets.requests(batch.index[spread]), len(targets))
            remote |= bool(tracer.chat and tracer.chat.remote)
        return total, remote

    def _fit(self, experiments: Sequence[Experiment], workers: Workers) -> None:
        """Fit each experiment's model, for the folds that have a target."""
        wanted = []
        for design in dict.fromkeys(each.design for each in experiments):
            counts = np.bincount(self.split.folds(design).of_student[self.targets(design).student])
            alike = [self.models(each) for each in experiments if each.design == design]
            wanted += [(each, fold) for each in alike for fold in np.flatnonzero(counts).tolist()]
        fit_folds(wanted, workers)

    def _predict(self, experiments: Sequence[Experiment], workers: Workers) -> list[Predictions]:
        """Bulk experiments run first, so that they finish even if the LLM's budget runs out."""
        results = [self._blank(each) for each in experiments]
        groups: list[list[tuple[Experiment, Predictions]]] = []
        graph_runs = []
        for experiment, result in zip(experiments, results, strict=True):
            if experiment.runs_graph:
                graph_runs.append((experiment, result))
            elif group := next((g for g in groups if self._share_shots(g[0][0], experiment)), None):
                group.append((experiment, result))
            else:
                groups.append([(experiment, result)])
        self._predict_in_bulk(groups, workers)
        for turn, (experiment, result) in enumerate(graph_runs, 1):
            title = f"Graph run {turn} of {len(graph_runs)}"
            self._predict_with_graph(experiment, result, title, workers)
        return results

    def _blank(self, experiment: Experiment) -> Predictions:
        targets = self.targets(experiment.design)
        fold = self.split.folds(experiment.design).of_student[targets.student]
        return Predictions.blank(experiment.task, targets, fold, experiment.settings.shots)

    def _share_shots(self, one: Experiment, other: Experiment) -> bool:
        """A selector that consults the model picks afresh for each."""
        by_model = one.settings.shots is not None and self.selector(one).uses_context
        return one.has_same_inputs_as(other) and not by_model

    def _predict_in_bulk(
        self, groups: list[list[tuple[Experiment, Predictions]]], workers: Workers
    ) -> None:
        """A group's experiments share their shots. Each is timed as if it had run alone.

        The batches don't depend on the workers, so neither does the rounding in any prediction.
        """
        work = [(group, batch) for group in groups for batch in self._batches(group[0][0])]
        jobs = (self._bulk_job([e for e, _ in group], batch, workers) for group, batch in work)
        done = progress(workers.map(jobs), "Predicting", len(work))
        for (group, batch), (picks, outputs) in zip(work, done, strict=True):
            for (_, result), (values, seconds) in zip(group, outputs, strict=True):
                result.record_batch(batch.index, values, picks)
                result.seconds += seconds
        for experiment, result in (pair for group in groups for pair in group):
            folds = {batch.fold for batch in self._batches(experiment)}
            result.seconds += sum(self.models(experiment).fit(fold).seconds for fold in folds)

    def _bulk_job(self, group: list[Experiment], batch: Batch, workers: Workers) -> partial[Any]:
        first, share = group[0], workers.share
        shots = first.settings.shots
        selector = None if shots is None else share(self.selector(first, batch.repeat))
        consults = selector and selector.uses_context
        return partial(
            _predict_batch,
            cohort=share(self.models(first).cohort_of(batch.fold)) if consults else None,
            task=share(first.task),
            models=[share(self.models(each).fit(batch.fold).model) for each in group],
            embedder=first.settings.embedder,
            targets=share(self.targets(first.design)),
            index=batch.index,
            selector=selector,
            shots=shots or 0,
        )

    def _predict_with_graph(
        self, experiment: Experiment, result: Predictions, title: str, workers: Workers
    ) -> None:
        started, settings = perf_counter(), experiment.settings
        if settings.has_llm:
            result.expect_llm(with_runs=bool(settings.store))
        try:
            traces = self._traces(experiment, workers)
            for index, trace in progress(traces, title, len(result.targets)):
                result.record(index, trace)
        except BudgetSpent as error:
            limit = settings.llm_options.max_calls
            spent = limit is not None and self.calls_made >= limit
            result.stopped = f"Reached the limit of {limit} calls." if spent else str(error)
        result.seconds = perf_counter() - started

    def _traces(self, experiment: Experiment, workers: Workers) -> Iterator[tuple[int, Trace]]:
        targets = self.targets(experiment.design)
        for batch in self._batches(experiment):
            tracer = self.tracer(experiment, batch.repeat)
            traces = tracer.run_many(targets.requests(batch.index), workers)
            try:
                yield from zip(batch.index.tolist(), traces, strict=True)
            finally:
                chat = tracer.chat
                if isinstance(chat, MeteredChat) and chat is not experiment.settings.llm:
                    self.calls_made += chat.calls

    def _batches(self, experiment: Experiment) -> list[Batch]:
        """With `shots`, each target has its own copy of them, so a batch holds fewer targets."""
        targets = self.targets(experiment.design)
        shots = 0 if experiment.runs_graph else (experiment.settings.shots or 0)
        size = math.ceil(ANSWERS_AT_ONCE / (min(shots, int(targets.seen.max())) or 1))
        return self.split.batches(experiment.design, targets, size)


def _predict_batch(
    task: Task[Any],
    models: list[Predictor[Any]],
    embedder: str,
    targets: Targets,
    index: Ints,
    selector: Selector | None,
    shots: int,
    cohort: Cohort | None,
) -> tuple[Ints | None, list[tuple[np.ndarray, float]]]:
    """The shots that were picked, and each model's predictions with the seconds that they took."""
    started, queries, picks = perf_counter(), targets.queries(index), None
    for model in models:
        model.embedder = embedder
    if selector and cohort:
        context = selector_context(task, models[0], cohort, ExerciseIndex(embedder))
        selector = selector.with_context(context)
    if selector:
        queries = queries.limited_to(picks := _picks(queries, selector, shots))
    picking, outputs = perf_counter() - started, []
    for model in models:
        started = perf_counter()
        values = predict_values(task, model, queries)
        outputs.append((values, picking + perf_counter() - started))
        check_no_leak(model.predict, queries, values, partial(predict_values, task, model))
    return picks, outputs


def _picks(queries: Queries, selector: Selector, count: int) -> Ints:
    """The selector's picks, once a spot check has found that it reads no later answer."""

    def padded(alone: Queries) -> Ints:
        own = selector.pick(alone, count)
        return np.pad(own, [(0, 0), (0, max(picks.shape[1] - own.shape[1], 0))], constant_values=-1)

    picks = selector.pick(queries, count)
    check_no_leak(selector.pick, queries, picks, padded)
    return picks


def _embeds(selector: Selector | None) -> bool:
    return isinstance(getattr(selector, "among", selector), Retrieval)
