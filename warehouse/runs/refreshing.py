"""Recomputing the runs whose input has changed."""

from dataclasses import replace

from arrayhouse.analytics.errors import AnalysisError
from arrayhouse.warehouse.context import Context, ignore, note
from arrayhouse.warehouse.errors import ArrayhouseError
from arrayhouse.warehouse.requests import RUN_REQUESTS, restore
from arrayhouse.warehouse.runs.execution import execute
from arrayhouse.warehouse.storage.catalog import Run, find_runs
from arrayhouse.warehouse.summaries.summary import Summary, outcome_summary


def refresh(context: Context) -> Summary:
    """Each run is its own transaction; one that fails stays stale and does not stop the rest."""
    outcomes: list[tuple[str, str, str, str | None]] = []
    for kind in RUN_REQUESTS:
        with context.database.reading() as session:
            stale = find_runs(session, "is_stale AND kind = ?", kind)
        for run in stale:
            try:
                _recompute(context, run)
                outcomes.append((kind, run.name, "done", None))
            except (ArrayhouseError, AnalysisError) as error:
                outcomes.append((kind, run.name, "failed", str(error)))
    if not outcomes:
        note("Every run is up to date.")
    return outcome_summary(outcomes)


def _recompute(context: Context, run: Run) -> None:
    request = restore(run.kind, run.request)
    if run.kind == "fit":
        _require_numeric(context, run)
        # A new level that sorts first must not turn the signs around.
        request = replace(request, ref=run.parameters["ref"])
    execute(replace(context, on_stored=ignore), request, replace=True)


def _require_numeric(context: Context, fit: Run) -> None:
    """A slope must not silently become a set of contrasts."""
    with context.database.reading() as session:
        words = session.rows(
            """SELECT variable, value, sample FROM sample_annotations
            WHERE experiment = ? AND list_contains(?, variable) AND value NOTNULL
                AND number ISNULL""",
            fit.experiment,
            fit.details["numeric"],
        )
    if words:
        variable, value, sample = words[0]
        raise ArrayhouseError(
            f"{variable} was numeric, but is now '{value}' for {sample}; "
            "correct that with annotate."
        )
