"""Which jobs share a submission."""

from graphlib import TopologicalSorter
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netagg.pipeline.cluster import Cluster
from netagg.pipeline.submissions import Request, megabytes, minutes, submissions
from netagg.store.job import Cost, Job


def job(name, parents=(), seconds=1.0, memory=0.0):
    return Job("x", name, "", {}, {"all": [f"x/{p}" for p in parents]}, [], {}, "", {}, Cost(seconds, memory))


def share(jobs, batches, slots=100, done="", elsewhere=()):
    plan = {job.ref: job for job in jobs}
    due = {
        job.ref: Request(5 + minutes(job), minutes(job), limit=80, terms=job.id in elsewhere)
        for job in jobs
        if job.id not in done.split()
    }
    found = submissions(plan, [[f"x/{name}" for name in batch] for batch in batches], due, slots)
    return [[plan[ref].id for ref in refs] for refs in found]


def chain(names, after=(), seconds=1.0):
    return [job(name, [names[i - 1]] if i else after, seconds) for i, name in enumerate(names)]


def test_requests_grow_with_the_work():
    small, large = job("a"), job("b", seconds=600, memory=3e9)
    assert (minutes(small), minutes(large)) == (1, 50)
    assert megabytes(large) - megabytes(small) == 3000


@pytest.mark.parametrize(
    ("count", "seconds", "memory", "light"),
    [(5, 60, 5e8, True), (1, 61, 0, False), (1, 1, 6e8, False), (301, 1, 0, False)],
)
def test_long_large_or_many_jobs_leave_the_login_node(count, seconds, memory, light):
    plan = SimpleNamespace(jobs={index: job(str(index), (), seconds, memory) for index in range(count)})
    assert Cluster(None, plan, None).is_light("x") == light


def test_a_batch_passes_through_its_rules_in_one_submission():
    jobs = [*chain("abc"), job("d", "c"), job("e", "c")]
    assert share(jobs, ["de"]) == [list("abcde")]


def test_a_long_chain_is_cut_at_the_time_limit():
    names = [f"s{index}" for index in range(200)]
    assert share(chain(names, seconds=10), [names[-1:]]) == [names[:75], names[75:150], names[150:]]


def test_a_job_past_the_limit_goes_alone():
    jobs = [job("a"), job("b", "a", seconds=5000), *chain("cd", after="b")]
    assert share(jobs, ["d"]) == [["a"], ["b"], ["c", "d"]]


def test_chains_on_one_data_set_run_side_by_side():
    jobs = [*chain("ab"), *chain("cd", after="b"), *chain("ef", after="b")]
    assert sorted(share(jobs, "df")) == [list("ab"), list("cd"), list("ef")]


def test_more_batches_than_slots_share_submissions():
    jobs = [part for index in range(1000) for part in chain([f"a{index}", f"b{index}"])]
    found = share(jobs, [[f"b{index}"] for index in range(1000)], slots=100)
    assert [len(names) for names in found] == [20] * 100


def test_a_resumed_chain_asks_only_for_what_is_left():
    assert share(chain("abcde"), "e", done="a b") == [list("cde")]


@st.composite
def plans(draw):
    jobs = []
    for index in range(draw(st.integers(1, 25))):
        parents = draw(st.sets(st.integers(0, index - 1), max_size=3)) if index else ()
        jobs.append(job(str(index), sorted(parents), draw(st.sampled_from([1, 200, 400, 2000]))))
    names = st.sampled_from([job.id for job in jobs])
    batches = draw(st.lists(st.sets(names, min_size=1, max_size=2), max_size=5))
    return jobs, batches, draw(st.sets(names, max_size=5)), draw(st.integers(1, 4)), draw(st.sets(names))


@settings(max_examples=300)
@given(plans())
def test_any_plan_is_shared_out_whole_in_time_and_without_a_cycle(plan):
    jobs, batches, done, slots, elsewhere = plan
    found = share(jobs, batches, slots, " ".join(done), elsewhere)
    assert all(len({name in elsewhere for name in names}) == 1 for names in found)
    by_name = {job.id: job for job in jobs}
    assert sorted(name for names in found for name in names) == sorted(by_name.keys() - done)
    assert all(len(names) == 1 or 5 + sum(minutes(by_name[n]) for n in names) <= 80 for names in found)
    home = {f"x/{name}": names[0] for names in [*found, *([name] for name in done)] for name in names}
    order = TopologicalSorter()
    for each in jobs:
        order.add(home[each.ref], *{home[parent] for parent in each.needs()} - {home[each.ref]})
    order.prepare()  # Raises on a cycle.
