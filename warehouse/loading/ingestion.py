"""Storing arrays as a new experiment, in place of one, or at the end of one."""

from dataclasses import dataclass, replace

import numpy as np

from arrayhouse.analytics.array_quality import ArrayQuality, array_quality
from arrayhouse.warehouse.context import Context, note
from arrayhouse.warehouse.errors import ArrayhouseError, listing
from arrayhouse.warehouse.loading.annotation import Assignments, assign, derive_variables
from arrayhouse.warehouse.loading.appending import align_arrays
from arrayhouse.warehouse.loading.gene_matching import scientific_name
from arrayhouse.warehouse.loading.probe_maps import link_genes
from arrayhouse.warehouse.loading.sample_matching import align_sheet
from arrayhouse.warehouse.loading.sources import load_matrices, load_probe_map, load_sheet
from arrayhouse.warehouse.readers.model import Matrix, ProbeMap
from arrayhouse.warehouse.requests import IngestRequest
from arrayhouse.warehouse.storage.arrays import add_arrays
from arrayhouse.warehouse.storage.catalog import Experiment, claim_name, find_experiment, now
from arrayhouse.warehouse.storage.sample_table import (
    SampleTable,
    read_sample_table,
    write_sample_table,
)
from arrayhouse.warehouse.storage.session import Session
from arrayhouse.warehouse.summaries.experiments import describe_experiments
from arrayhouse.warehouse.summaries.summary import Summary


@dataclass(frozen=True)
class _Arrival:
    """One platform's arrays on their way into the experiment `name`."""

    name: str
    request: IngestRequest
    matrix: Matrix
    quality: ArrayQuality
    assignments: Assignments
    probe_map: ProbeMap | None
    dry_run: bool


def ingest(
    context: Context,
    request: IngestRequest,
    *,
    append: bool = False,
    replace: bool = False,
    dry_run: bool = False,
) -> Summary:
    if append and replace:
        raise ArrayhouseError("Give --append or --replace, not both.")
    if not append and context.database.exists():
        with context.database.reading() as session:  # refuse before the slow part
            claim_name(session, request.experiment, "experiment", replace)
    arrivals = _read(context, request, dry_run)
    with context.database.writing(create=not append, commit=not dry_run) as session:
        for arrival in arrivals:
            if append:
                _append(session, arrival)
            else:
                _create(session, arrival, claim_name(session, arrival.name, "experiment", replace))
            context.on_stored(session, arrival.name)
        summary = describe_experiments(session, [arrival.name for arrival in arrivals])
    if dry_run:
        note("This was a dry run: nothing was stored.")
    return summary


def _read(context: Context, request: IngestRequest, dry_run: bool) -> list[_Arrival]:
    sheet = load_sheet(context, request.samples, request.decimal)
    probe_map = load_probe_map(context, request.probes)
    matrices = load_matrices(context, request)
    several = len(matrices) > 1
    samples = [sample for matrix in matrices for sample in matrix.samples]
    assignments = align_sheet(sheet, samples) if sheet else {}
    if several and probe_map and probe_map.platform not in [m.platform for m in matrices]:
        raise ArrayhouseError(
            f"The arrays are on several platforms ({listing(m.platform for m in matrices)}), and "
            f"{probe_map.source} does not name one of them; choose one with --platform."
        )
    arrivals = []
    for matrix in matrices:
        for text in matrix.notes:
            note(text)
        own_map = (
            probe_map
            if probe_map and (not several or probe_map.platform == matrix.platform)
            else None
        )
        arrivals.append(
            _Arrival(
                name=f"{request.experiment}-{matrix.platform}" if several else request.experiment,
                request=request,
                matrix=replace(
                    matrix,
                    platform=matrix.platform or request.platform,
                    organism=scientific_name(request.organism or matrix.organism),
                ),
                quality=array_quality(matrix.values, matrix.probes),
                assignments=assignments,
                probe_map=own_map,
                dry_run=dry_run,
            )
        )
    return arrivals


def _create(session: Session, arrival: _Arrival, replacing: bool) -> None:
    matrix, table = arrival.matrix, SampleTable(list(arrival.matrix.samples))
    experiment = Experiment(
        experiment_id=session.next_id("experiments", "experiment_id"),
        name=arrival.name,
        organism=matrix.organism,
        platform=matrix.platform,
        scale=arrival.request.scale or arrival.quality.apparent_scale,
        probes=len(matrix.probes),
        samples=0,
        apparent_scale=arrival.quality.apparent_scale,
        map_id=None,
    )
    repeats = [matrix.repeated_probes.get(probe) for probe in matrix.probes]
    session.insert(
        "probes",
        {"probe_index": np.arange(len(repeats)), "probe": matrix.probes, "repeat_of": repeats},
        experiment_id=experiment.experiment_id,
    )
    if replacing:
        experiment = _take_over(session, experiment, arrival, table)
    record = vars(experiment).copy()
    session.insert("experiments", experiment=record.pop("name"), created_at=now(), **record)
    _add(session, experiment, arrival, table)
    link_genes(session, experiment, arrival.probe_map or _carried_map(matrix))


def _carried_map(matrix: Matrix) -> ProbeMap | None:
    """The file's own probe map, if it names a gene for any of these probes."""
    carried = matrix.probe_map
    if carried is None:
        return None
    ids = {matrix.repeated_probes.get(probe, probe) for probe in matrix.probes}
    rows = zip(carried.probes, carried.gene_ids, carried.symbols, carried.ensembl_ids, strict=True)
    return carried if any(probe in ids and any(names) for probe, *names in rows) else None


def _take_over(
    session: Session, new: Experiment, arrival: _Arrival, table: SampleTable
) -> Experiment:
    """Delete the experiment of this name, keeping the annotation that still applies."""
    old = find_experiment(session, new.name)
    previous = read_sample_table(session, old)
    arriving = set(table.samples)
    if previous.variables and not arrival.assignments and not arriving.isdisjoint(previous.samples):
        cells = previous.variables.items()
        assign(table, {name: dict(zip(previous.samples, v, strict=True)) for name, v in cells})
        table.expressions.update(previous.expressions)
        note(f"Kept the earlier sample variables of {old.name}: {listing(previous.variables)}.")
    shared = session.value(
        "SELECT count(*) - count(DISTINCT probe) FROM _store.probes WHERE experiment_id IN (?, ?)",
        old.experiment_id,
        new.experiment_id,
    )
    session.delete("experiment_id", old.experiment_id)
    same_chip = new.platform in (None, old.platform) and new.organism in (None, old.organism)
    if not same_chip or shared < new.probes / 2:
        return new
    implicit = session.value(
        "SELECT is_implicit FROM _store.probe_maps WHERE map_id = ?", old.map_id
    )
    map_id = None if implicit else old.map_id
    return replace(new, platform=old.platform, organism=old.organism, map_id=map_id)


def _append(session: Session, arrival: _Arrival) -> None:
    experiment = find_experiment(session, arrival.name)
    scale = arrival.request.scale
    aligned = align_arrays(session, experiment, arrival.matrix, arrival.quality, scale)
    if aligned is None:
        return
    table = read_sample_table(session, experiment)
    table.samples += arrival.matrix.samples
    for cells in table.variables.values():
        cells += [None] * len(arrival.matrix.samples)
    _add(session, experiment, replace(arrival, matrix=aligned[0], quality=aligned[1]), table)
    if arrival.probe_map:
        link_genes(session, experiment, arrival.probe_map)


def _add(session: Session, experiment: Experiment, arrival: _Arrival, table: SampleTable) -> None:
    matrix = arrival.matrix
    if matrix.sheet and matrix.sheet.variables:
        assign(table, align_sheet(matrix.sheet, matrix.samples))
    assign(table, arrival.assignments)
    derive_variables(table, arrival.request.derive)
    write_sample_table(session, experiment, table)
    add_arrays(session, experiment, matrix, arrival.quality, values=not arrival.dry_run)
