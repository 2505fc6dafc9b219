"""The description of whatever a name stands for."""

from arrayhouse.warehouse.storage.catalog import find_run, kind_of
from arrayhouse.warehouse.storage.session import Session
from arrayhouse.warehouse.summaries.experiments import describe_collection, describe_experiments
from arrayhouse.warehouse.summaries.runs import describe_run
from arrayhouse.warehouse.summaries.summary import Summary


def describe(session: Session, name: str) -> Summary:
    kind = kind_of(session, name)
    if kind == "experiment":
        return describe_experiments(session, [name])
    if kind == "collection":
        return describe_collection(session, name)
    return describe_run(session, find_run(session, name))
