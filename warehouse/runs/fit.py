"""The fit run: one linear model for each probe."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

import numpy as np

from arrayhouse.analytics.arrays import Booleans, Floats, Integers
from arrayhouse.analytics.linear_model import (
    NOT_ESTIMABLE,
    OK,
    STATUSES,
    LinearFit,
    fit_linear_model,
)
from arrayhouse.analytics.moderation import Moderated, moderate
from arrayhouse.analytics.multiple_testing import benjamini_hochberg
from arrayhouse.analytics.representatives import (
    choose_representatives,
    most_variable,
    standard_deviations,
)
from arrayhouse.warehouse.context import Context
from arrayhouse.warehouse.errors import ArrayhouseError
from arrayhouse.warehouse.requests import FitRequest
from arrayhouse.warehouse.runs.model import Model, build_model, effect_label
from arrayhouse.warehouse.runs.result import Rows, RunResult
from arrayhouse.warehouse.runs.transforms import apply_transform, choose_transform
from arrayhouse.warehouse.storage.arrays import ProbeGenes, read_probe_genes
from arrayhouse.warehouse.storage.arrow import Cells, Coded
from arrayhouse.warehouse.storage.catalog import Experiment, Inputs, find_experiment
from arrayhouse.warehouse.storage.sample_table import read_sample_table
from arrayhouse.warehouse.storage.session import Session
from arrayhouse.warehouse.storage.tiles import read_values

MOST_RESULT_ROWS = 100_000_000


@dataclass(frozen=True)
class FitJob:
    request: FitRequest
    experiment: Experiment
    model: Model
    genes: ProbeGenes
    values: Floats  # the used samples, then the incomplete ones, which count for representatives
    inputs: Inputs

    def compute(self, context: Context) -> RunResult:
        return context.call(_fit, self)


def load(session: Session, request: FitRequest) -> FitJob:
    experiment = find_experiment(session, request.experiment)
    model = build_model(read_sample_table(session, experiment), request)
    if len(model.effects) * experiment.probes > MOST_RESULT_ROWS:
        raise ArrayhouseError(
            f"{len(model.effects):,} coefficients for {experiment.probes:,} probes pass the "
            "limit of "
            f"{MOST_RESULT_ROWS:,} results; give a variable with many levels as --block instead."
        )
    selection = model.selection
    return FitJob(
        request=request,
        experiment=experiment,
        model=model,
        genes=read_probe_genes(session, experiment),
        values=read_values(session, experiment, selection.used + selection.incomplete),
        inputs=selection.inputs(session, experiment),
    )


def _fit(job: FitJob) -> RunResult:
    request, model = job.request, job.model
    transform, not_positive = choose_transform(job.experiment, job.values, request.transform)
    values = apply_transform(np.require(job.values, requirements="W"), transform)
    deviations = standard_deviations(values)
    representatives = choose_representatives(deviations, job.genes.probes, job.genes.keys)
    rows: Integers = np.arange(len(values))
    values = values[:, : len(model.selection.used)]
    if request.filter is not None:
        representatives = most_variable(deviations, representatives, request.filter)
        if not representatives.size:
            raise ArrayhouseError(f"No gene passes --filter {request.filter}; lower it.")
        rows = np.sort(representatives)
        values = values[rows]

    joint = [term for term in model.terms if len(model.design.weights_of(term)) > 1]
    tests = [model.design.weights_of(term) for term in joint]
    fit = fit_linear_model(values, model.design.matrix, model.weights, tests)
    moderated = moderate(fit, request.trend)
    names = job.genes.columns(rows)
    statuses = np.bincount(fit.status.max(axis=1), minlength=len(STATUSES))
    prior_variances = moderated.prior.variance[~np.isnan(moderated.prior.variance)]
    return RunResult(
        experiment=job.experiment.name,
        parameters={
            **{name: value for name, value in asdict(request).items() if name != "name"},
            "ref": {name: factor.levels[0] for name, factor in model.factors.items()},
            "transform": transform,
            "scale": job.experiment.scale,
            "samples": model.selection.samples,
            "dropped": [sample for sample, why in model.selection.reasons.items() if why],
        },
        details={
            "effects": [effect_label(effect) for effect in model.effects],
            "first_term": model.first_term,
            "levels": model.selection.level_counts(model.factors),
            "numeric": [name for name in model.design.variables if name not in model.factors],
            "filled": model.filled,
            "probes": len(rows),
            "genes": len(representatives),
            "annotated": job.genes.annotated,
            "not_positive": not_positive,
            "statuses": {text: n for text, n in zip(STATUSES[1:], statuses[1:], strict=True) if n},
            "df": int(np.subtract(*model.design.matrix.shape)),
            "prior_df": moderated.prior.df,
            "prior_variance": np.median(prior_variances) if prior_variances.size else None,
        },
        rows=[
            *_gene_rows(model, names, np.isin(rows, representatives), fit, moderated),
            *_term_rows(joint, names, fit, moderated),
        ],
        samples=model.selection.reasons,
    )


def _gene_rows(
    model: Model,
    names: dict[str, Cells],
    represents: Booleans,
    fit: LinearFit,
    moderated: Moderated,
) -> Iterator[Rows]:
    per_probe = {
        **names,
        "df": fit.df,
        "average": fit.mean,
        "residual_sd": np.sqrt(fit.variance),
        "samples": fit.observed,
        "is_representative": represents,
    }
    for index, effect in enumerate(model.effects):
        columns = {
            "estimate": fit.estimate[:, index],
            "se": fit.se[:, index],
            "t": fit.t[:, index],
            "moderated_t": moderated.t[:, index],
            **_p_values(fit.p[:, index], moderated.p[:, index]),
            "status": Coded(STATUSES, fit.status[:, index]),
        }
        label = {**effect_label(effect), "is_contrast": effect.is_contrast}
        yield Rows("gene_stats", per_probe | columns, label)


def _term_rows(
    terms: list[str], names: dict[str, Cells], fit: LinearFit, moderated: Moderated
) -> Iterator[Rows]:
    for index, term in enumerate(terms):
        least = fit.status.min(axis=1)
        undefined = np.where(least == OK, NOT_ESTIMABLE, least)
        columns = {
            "f": fit.f[:, index],
            "df_term": fit.f_df[:, index],
            "df": fit.df,
            "moderated_f": moderated.f[:, index],
            **_p_values(fit.f_p[:, index], moderated.f_p[:, index]),
            "status": Coded(STATUSES, np.where(np.isnan(fit.f[:, index]), undefined, OK)),
        }
        yield Rows("term_stats", names | columns, {"term": term})


def _p_values(p: Floats, moderated_p: Floats) -> dict[str, Cells]:
    return {
        "p": p,
        "q": benjamini_hochberg(p),
        "moderated_p": moderated_p,
        "moderated_q": benjamini_hochberg(moderated_p),
    }
