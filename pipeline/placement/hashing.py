"""`hash`: what the engine does when nobody routes."""

from tarazu.pipeline.compute.arrays import Array
from tarazu.pipeline.placement.problem import Problem
from tarazu.pipeline.placement.routing import route


def place(problem: Problem, start: Array) -> Array:
    """The id alone decides, so `start` has no say."""
    ids = problem.corpus.ids.to_pylist()
    salted = ids if problem.trial is None else (f"{problem.trial}:{doc_id}" for doc_id in ids)
    return route(salted, problem.shards, problem.routing_shards)
