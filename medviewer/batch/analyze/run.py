"""One analysis over many files: in parallel, past any bad file, and able to resume."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from medviewer.analyses.clinical import study_files
from medviewer.analyses.loaded import Pipeline
from medviewer.analyses.registry import TASKS
from medviewer.analyses.summaries import frame_summary, lesion_summaries
from medviewer.analyses.task import ExamAnalyzer, Inputs, analyse
from medviewer.base.errors import UsageError
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress, stop_if
from medviewer.base.storage import stamp_of
from medviewer.base.text import tr
from medviewer.batch.analyze.frames import forget_listings, frame_requests, with_other_views
from medviewer.batch.analyze.outcome import Analysis, Outcome
from medviewer.batch.cache import digest, forget_old, recall, remember
from medviewer.batch.parallel import parallel_map
from medviewer.core.cornea import ExamFiles
from medviewer.core.finding import Result
from medviewer.core.patient import Exam
from medviewer.core.request import Request
from medviewer.formats.images.subject import read_subject
from medviewer.library.exams import find_exams
from medviewer.library.source import Locate, Source, find_sources
from medviewer.library.ties import TIE
from medviewer.models.bundle import load_bundle

_CACHE = "results"
_Made = TypeVar("_Made")


def analyze_paths(
    analysis: Analysis,
    paths: Sequence[Path],
    *,
    locate: Locate | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    cancel: Cancel = never_cancel,
) -> Iterator[Outcome]:
    """An outcome for each image, analysed frame of a clip, lesion or Pentacam exam, in order."""
    run, named = Run.of(analysis), set(paths)
    forget_listings()
    progress(0, 0, tr("Looking for files"))
    items: list[tuple[list[Source], Any]]
    work: Callable[[list[Source], Any], list[Outcome]]
    if TASKS[analysis.task].inputs is Inputs.EXAMS:
        found = run.pipeline.loaded().find(paths)
        items, work = [([Source.of(each.file)], _absolute(each)) for each in found], run.by_exam
    elif analysis.by_lesion:
        exams = find_exams(paths, locate, progress, cancel)
        items = [
            (_without_results([Source.of(file, locate) for file in exam.files], named), exam)
            for exam in exams
        ]
        work = run.by_lesion
    else:
        sources = _without_results(find_sources(paths, locate), named, cancel)
        items, work = [([source], None) for source in sources], run.by_frame
    results = parallel_map(
        partial(_work_on, work),
        items,
        jobs=jobs,
        scheduler=scheduler,
        cancel=cancel,
        lost=lambda item, cause: [Outcome.failed(source.file, cause) for source in item[0]],
    )
    for done, outcomes in enumerate(results, 1):
        yield from outcomes
        progress(done, len(items), items[done - 1][0][0].file.name)
    if analysis.resume:
        forget_old(_CACHE)


@dataclass(frozen=True)
class Run:
    """An analysis with everything settled, as a worker gets it."""

    analysis: Analysis
    pipeline: Pipeline

    @classmethod
    def of(cls, analysis: Analysis) -> "Run":
        pipeline = Pipeline.of(analysis.task, [load_bundle(folder) for folder in analysis.models])
        analyzer = pipeline.loaded()  # A bad model stops the run here, and does not fail each file.
        if TASKS[analysis.task].inputs is Inputs.EXAMS:
            analysis = replace(analysis, options=analyzer.settle(analysis.options))
        return cls(analysis, pipeline)

    def requests(
        self, sources: Sequence[Source], failed: list[Outcome]
    ) -> list[tuple[Source, Request]]:
        def read(source: Source) -> list[tuple[Source, Request]]:
            image = source.open()
            requests = frame_requests(self.analysis, source, image, source.annotation(image))
            return [(source, request) for request in requests]

        return [pair for one in sources for pair in _guarded(one, failed, partial(read, one))]

    def results(
        self, requests: Sequence[tuple[Source, Request]], failed: list[Outcome]
    ) -> list[tuple[Request, Result]]:
        def judge(source: Source, request: Request) -> list[tuple[Request, Result]]:
            return [(request, replace(analyse(self.pipeline.loaded(), request), file=source.file))]

        return [
            one for pair in requests for one in _guarded(pair[0], failed, partial(judge, *pair))
        ]

    def by_frame(self, sources: list[Source], _: None) -> list[Outcome]:
        outcomes: list[Outcome] = []

        def judge(source: Source, request: Request) -> list[Outcome]:
            failed: list[Outcome] = []
            return [
                Outcome.of(source.file, frame_summary(result, request.image.subject.display_name))
                for _, result in self.results([(source, request)], failed)
            ] or failed

        for source, alone in self.requests(sources, outcomes):
            request = with_other_views(self.analysis, alone, source)
            inputs = _inputs((request, *request.elsewhere))
            outcomes += self._resumed(
                sources, study_files(source.path), inputs, partial(judge, source, request)
            )
        return outcomes

    def by_lesion(self, sources: list[Source], exam: Exam) -> list[Outcome]:
        failed: list[Outcome] = []
        requests = self.requests(sources, failed)

        def judge() -> list[Outcome]:
            analysed = self.results(requests, failed)
            task = TASKS[self.analysis.task]
            summaries = lesion_summaries(task, exam, analysed, sources[0].locate)
            return [*(Outcome.of(Path(one.record["files"][0]), one) for one in summaries), *failed]

        inputs = exam, _inputs([request for _, request in requests])
        # An earlier exam may have been edited, which none of the inputs would show.
        if failed or any(TIE in roi.attributes for _, one in requests for roi in one.rois):
            return judge()
        return self._resumed(sources, study_files(sources[0].path), inputs, judge)

    def by_exam(self, sources: list[Source], exam: ExamFiles) -> list[Outcome]:
        analysis = self.analysis
        analyzer: ExamAnalyzer = self.pipeline.loaded()

        def judge() -> list[Outcome]:
            file = sources[0].file
            summary = analyzer.summary(exam, analysis.options, analysis.by_lesion, file.parent)
            return [Outcome.of(file, summary)]

        read = analyzer.files_behind(exam) if analysis.resume else ()
        return self._resumed(sources, read, analysis.by_lesion, judge)

    def _resumed(
        self,
        sources: Sequence[Source],
        other_files: Sequence[Path],
        inputs: object,
        judge: Callable[[], list[Outcome]],
    ) -> list[Outcome]:
        if not self.analysis.resume:
            return judge()
        stamps = [(path, stamp_of(path)) for path in (*(one.path for one in sources), *other_files)]
        options = sorted(self.analysis.options.items())
        key = digest(self.pipeline, options, [one.file for one in sources], stamps, inputs)
        if stored := recall(_CACHE, key):
            return list(map(Outcome.from_stored, json.loads(stored)))
        outcomes = judge()
        if not any(outcome.error for outcome in outcomes):
            remember(_CACHE, key, json.dumps([each.to_stored() for each in outcomes]).encode())
        return outcomes


def _without_results(
    sources: list[Source], named: set[Path], cancel: Cancel = never_cancel
) -> list[Source]:
    """A PACS hands our reports and key images back with the exam. They are not its images."""

    def is_wanted(file: Path) -> bool:
        stop_if(cancel)
        return file in named or not ((subject := read_subject(file)) and subject.is_result)

    return [source for source in sources if is_wanted(source.file)] or sources


def _work_on(
    work: Callable[[list[Source], Any], list[Outcome]], item: tuple[list[Source], Any]
) -> list[Outcome]:
    failed: list[Outcome] = []
    return _guarded(item[0][0], failed, partial(work, *item)) or failed


def _guarded(source: Source, failed: list[Outcome], work: Callable[[], list[_Made]]) -> list[_Made]:
    try:
        return work()
    except UsageError:
        raise
    except Exception as error:
        failed.append(Outcome.failed(source.file, source.cause(error)))
        return []


def _inputs(requests: Sequence[Request]) -> object:
    """All that a result depends on besides files, models and options."""
    shapes = [(one.frame, one.rois, one.lines, one.calibration, one.warnings) for one in requests]
    return shapes, [roi.mask_png for one in requests for roi in one.rois]


def _absolute(exam: ExamFiles) -> ExamFiles:
    return replace(
        exam,
        paths=tuple(path.absolute() for path in exam.paths),
        tables=tuple(path.absolute() for path in exam.tables),
        fellows=tuple(map(_absolute, exam.fellows)),
        visits=tuple(map(_absolute, exam.visits)),
        named=exam.named and exam.named.absolute(),
    )
