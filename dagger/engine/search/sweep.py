"""The one sweep: cutoffs go down the DAG level by level, and bounds come back up.

A level is the set of requests that one batch of the level above made. All ranks work on the same level, one
batch at a time, and finish a batch's descendants before they start the next batch. Memory for work in
progress is thus bounded by the depth, and all lasting state is in the nodes' bounds: a sweep can be abandoned
between any two rounds.
"""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from dagger.cluster.communicator import Communicator
from dagger.criteria.uncertainty import GINI
from dagger.engine.dag.distributed import DistributedDag, ExchangePlan
from dagger.engine.dag.nodes import CHILD_COUNT_BITS
from dagger.engine.dag.partition import DagPartition
from dagger.engine.dag.requests import CUTOFF_END, REQUEST_COUNT, RequestQueue, allocate_queue
from dagger.engine.depth_two.solver import DepthTwoSolver
from dagger.engine.expansion.beam import build_beam_selector
from dagger.engine.expansion.buffer import ExpansionOptions
from dagger.engine.expansion.expander import BATCH_CHILD_COUNT, Expander
from dagger.engine.fronts.losses import encode_objectives
from dagger.engine.fronts.pool import HAS_OVERFLOWED
from dagger.engine.problem import Problem
from dagger.engine.search.cutoffs import RequestBuffer, request_children
from dagger.engine.search.merge import merge_batch, store_depth_two_fronts
from dagger.engine.search.selection import END, MAX_PENDING_INTERVALS
from dagger.engine.search.strategy import SearchStrategy, counts_nodes
from dagger.engine.search.visits import DEPTH_TWO, EXPANDED, STUMP, VISIT, Batch, VisitPolicy, plan_visits
from dagger.engine.subtables.descriptors import LEAF, OPEN, SUBTABLE, UNLIMITED
from dagger.engine.subtables.scoring import FamilyOptions
from dagger.objectives import ADDITIVE, Objective
from dagger.options import UNCERTAINTIES

_ROUND_WORK = 60_000  # the Python overhead of a round
_YIELD_WORK = 10_000_000
_BUFFER_COPIES = 8  # about as many expansions are made, copied and turned into requests between two yields
_MIN_WINDOW, _MAX_WINDOW = 256, 2**14  # visits planned at once


@dataclass
class _Level:
    queue: RequestQueue
    plan: ExchangePlan | None
    next_request: int = 0
    has_pending: bool = True  # on any rank
    batch: Batch | None = None  # it is merged once the level below is finished


class LevelSweep:
    """One DAG and the kernels that work on it. Generators are collective, and yield between rounds."""

    def __init__(
        self, problem: Problem, strategy: SearchStrategy, objectives: list[Objective],
        communicator: Communicator,
    ) -> None:  # fmt: skip
        self.problem, self.strategy, self.objectives, options = problem, strategy, objectives, problem.options
        max_size = min(map(problem.convert_nodes_to_size, (options.max_nodes, strategy.max_nodes)))
        # Cutoffs enforce a limit on nodes. Without them, the depth limit that it implies keeps the DAG small.
        depth_limit = min(
            UNLIMITED if options.max_depth is None else options.max_depth,
            UNLIMITED if strategy.uses_cutoffs else max_size,
        )
        self.depth_limit = depth_limit if depth_limit < problem.max_tree_depth else UNLIMITED
        self.is_unconstrained = self.depth_limit == max_size == UNLIMITED and options.min_leaf == 1
        self.encoded, self.loss_type = encode_objectives(
            objectives,
            problem.row_count,
            len(problem.rows.codes),
            problem.is_two_way,
            max_size,
            self.is_unconstrained,
        )
        index = problem.workspace.constraint_index
        self.dag = DistributedDag(
            communicator, DagPartition(self.encoded, self.loss_type, index.delta_word_count)
        )
        self.word_count = index.word_count
        self.expander = self._build_expander()
        self.depth_two = None
        if strategy.depth_two_method:
            self.depth_two = DepthTwoSolver(
                strategy.depth_two_method,
                problem,
                self.encoded,
                self.loss_type,
                strategy.stops_at_zero_errors,
            )
        is_by_nodes = all(counts_nodes(problem, objective) for objective in objectives if objective.size)
        kinds = [objective.kind for objective in objectives]
        self.policy = VisitPolicy(
            max_stump_size=(1 if problem.is_two_way else 3) if is_by_nodes else -1,
            depth_two_objectives=self.depth_two.objective_bits if self.depth_two else 0,
            interval_objective=kinds.index(ADDITIVE) if strategy.uses_intervals else -1,
            max_cached_children=2**62 >> CHILD_COUNT_BITS,
            caches_solved=strategy.is_beam,
        )
        self.round_count = self.visit_count = self.peak_bytes = 0
        self._work = self._yielded_work = self.max_work = 0  # `max_work` is over the ranks, at the last round
        self._window = _MIN_WINDOW
        self._buffer = self._allocate_buffer(_MIN_WINDOW, 16 * _MIN_WINDOW)

    def _build_expander(self) -> Expander:
        problem, strategy, family = self.problem, self.strategy, self.problem.options.family
        uncertainty = UNCERTAINTIES.index(problem.options.uncertainty)
        if strategy.beam_budget and family.has_every_two_way_split:
            uncertainty = GINI  # it only ranks the splits
        min_leaf = min(problem.options.min_leaf, UNLIMITED)
        is_counted = strategy.is_beam and bool(problem.options.by)  # reconstruction reuses a beam's splits
        options = ExpansionOptions(
            family=FamilyOptions(
                family.two_way, family.ranks_splits, float(family.slack), uncertainty, min_leaf
            ),
            stops_at_zero_errors=strategy.stops_at_zero_errors and not is_counted,
            uses_lookahead=strategy.stops_at_zero_errors,
            uses_bitmasks=strategy.uses_bitmasks,
            skips_duplicates=strategy.skips_duplicates and not is_counted,
            skips_dominated=not strategy.is_beam and not problem.has_brier,
            max_leaf_errors=strategy.max_leaf_errors,
            table_errors=max(problem.errors, 1),
            has_shortlist=False,
            computes_brier=problem.has_brier,
        )
        selector = None
        if strategy.is_beam:
            selector = build_beam_selector(
                problem.rows, strategy.branch_count, strategy.beam_budget, problem.errors
            )
        return Expander(problem.workspace, problem.bitmasks, options, selector)

    def _allocate_buffer(self, capacity: int, cutoff_count: int) -> RequestBuffer:
        index = self.problem.workspace.constraint_index
        return RequestBuffer(
            queue=allocate_queue(capacity, index.word_count, len(self.encoded), cutoff_count, self.loss_type),
            first_bit=index.first_bit,
            selection=np.empty((capacity + MAX_PENDING_INTERVALS, END + 1), np.int64),
            suffixes=np.empty((int(self.problem.rows.value_counts.max(initial=2)), 2), np.int64),
        )

    @property
    def work(self) -> int:
        """This rank's, in estimated nanoseconds."""
        return self._work + self.expander.work + (self.depth_two.work if self.depth_two else 0)

    def describe_root(self) -> np.ndarray:
        """One SUBTABLE record. Its key is 0, and its constraints are all zero."""
        problem, root = self.problem, np.zeros(1, SUBTABLE)
        min_errors = 0 if problem.has_brier else problem.min_errors
        can_split = problem.errors > max(min_errors, self.strategy.max_leaf_errors) and self.depth_limit > 0
        root["errors"], root["min_errors"] = problem.errors, problem.min_errors
        halves = divmod(problem.brier_numerator, 2**32) if problem.has_brier else (0, problem.errors)
        root["brier_high"], root["second_count"] = np.array(halves).astype(np.int32)
        root["row_count"], root["unique_count"] = problem.row_count, problem.unique_count
        root["depth_limit"], root["beam_budget"] = self.depth_limit, self.strategy.beam_budget or UNLIMITED
        root["kind"] = OPEN if can_split else LEAF
        root["node"] = self.dag.partition.intern(np.zeros((1, 2), np.int64))
        return root

    def run(self, requests: RequestQueue) -> Generator[None, None, bool]:
        """Answer each rank's `requests` as far as one sweep can. Returns whether any rank had one."""
        queue, plan, _ = self.dag.send_requests(requests)
        stack = [_Level(queue, plan)] if queue else []
        while stack:
            level = stack[-1]
            if level.batch:
                self._merge(level.batch)
                level.batch = None
            if level.has_pending:
                level.batch = self._start_batch(level)
                has_pending = level.next_request < level.queue.counts[REQUEST_COUNT]
                delivery = self.dag.send_requests(self.request_children(level.batch), self.work, has_pending)
                self.max_work, level.has_pending = delivery.maxima[0], bool(delivery.maxima[1])
                if delivery.queue:
                    stack.append(_Level(delivery.queue, delivery.plan))
            else:
                (self.max_work,) = self.dag.return_bounds(stack.pop().plan, self.work)
            self.round_count, self._work = self.round_count + 1, self._work + _ROUND_WORK
            if self.max_work > self._yielded_work + _YIELD_WORK:
                self._yielded_work = self.max_work
                yield
        return queue is not None

    def _start_batch(self, level: _Level) -> Batch:
        partition, queue = self.dag.partition, level.queue
        window = min(self._window, int(queue.counts[REQUEST_COUNT]) - level.next_request)
        visits, subtables = np.empty(window, VISIT), np.empty(window, SUBTABLE)
        count, end = plan_visits(
            partition.store, self.policy, queue, level.next_request, visits, subtables, BATCH_CHILD_COUNT
        )
        if partition.store.pool.state[HAS_OVERFLOWED]:
            partition.enlarge_pool()
        requests, actions, planned_count = visits["request"], visits["action"], count
        if self.depth_two and len(selected := (actions[:count] == DEPTH_TWO).nonzero()[0]):
            fronts = self.depth_two.solve(queue.constraints.take(requests[selected], axis=0))
            batch = self.depth_two.objective_bits, subtables.take(selected), fronts
            while not store_depth_two_fronts(partition.store, *batch):
                partition.enlarge_pool()
            count = count if len(fronts) == len(selected) else int(selected[len(fronts)])
        children, deltas = subtables[:0], partition.store.deltas[:0].copy()
        if len(selected := ((actions[:count] == STUMP) | (actions[:count] == EXPANDED)).nonzero()[0]):
            constraints = queue.constraints.take(requests[selected], axis=0)
            child_start, children, deltas = self.expander.expand(subtables.take(selected), constraints)
            expanded = selected[: len(child_start) - 1]
            visits["first_child"][expanded], visits["child_end"][expanded] = child_start[:-1], child_start[1:]
            count = count if len(expanded) == len(selected) else int(selected[len(expanded)])
        level.next_request = end if count == planned_count else int(requests[count])
        if count < planned_count or count == self._window:
            self._window = min(max(count + count // 2, _MIN_WINDOW), _MAX_WINDOW)
        self.visit_count += count
        return Batch(queue, visits[:count], children, deltas)

    def request_children(self, batch: Batch) -> RequestQueue:
        """Not collective. The result is valid until the next call."""
        partition, position = self.dag.partition, 0
        child_count = self._reserve(batch)
        self._buffer.queue.counts[:] = 0, 1
        while (
            position := request_children(partition.store, self.policy, batch, self._buffer, position)
        ) < len(batch.visits):
            if partition.store.pool.state[HAS_OVERFLOWED]:
                partition.enlarge_pool()
            else:
                queue = self._buffer.queue
                self._buffer = self._buffer._replace(
                    queue=queue._replace(cutoffs=np.resize(queue.cutoffs, 4 * len(queue.cutoffs)))
                )
        self._work += 20 * child_count + 10 * int(self._buffer.queue.counts[CUTOFF_END])
        return self._buffer.queue

    def _reserve(self, batch: Batch) -> int:
        """Make room for a node and a request for every child of the batch. Returns their count."""
        child_count = int((batch.visits["child_end"] - batch.visits["first_child"]).sum())
        self.dag.partition.reserve_nodes(child_count)
        if child_count > len(self._buffer.queue.subtables):
            self._buffer = self._allocate_buffer(2 * child_count, len(self._buffer.queue.cutoffs))
        return child_count

    def _merge(self, batch: Batch) -> None:
        partition, position = self.dag.partition, 0
        if self.strategy.uses_intervals:
            self._reserve(batch)
        partition.reserve_children(len(batch.children), self.policy.max_cached_children)
        while position < len(batch.visits):
            position, work = merge_batch(
                partition.store, self.policy, batch, self._buffer.selection, position
            )
            self._work += work
            if position < len(batch.visits):
                partition.enlarge_pool()

    def estimate_required_bytes(self) -> int:
        """What the rounds up to the next yield may allocate."""
        self.peak_bytes = max(self.peak_bytes, self.dag.partition.allocated_bytes)
        return self.dag.partition.estimate_growth_bytes() + _BUFFER_COPIES * self.expander.buffer_bytes

    def shrink_split_cache(self) -> None:
        """Empty the cache of splits, and limit it to a third of its size. No sweep may be in progress."""
        self.policy = self.policy._replace(max_cached_children=len(self.dag.partition.store.children) // 3)
        self.dag.partition.clear_split_cache()

    def release_nodes(self) -> None:
        """Free all memory. Only the statistics can be read afterwards."""
        self.dag.count_owned_nodes()
        self.dag.partition = DagPartition(self.encoded, self.loss_type, 1)
