"""Run one job from its specification."""

import json
import sys
import traceback
from contextlib import nullcontext, suppress
from importlib import import_module
from pathlib import Path

from netagg.errors import NetaggError, in_study
from netagg.pipeline.plan.code import changed_software
from netagg.store.artefact import Draft
from netagg.store.folder import Store
from netagg.store.inputs import input_hash, signature
from netagg.store.integrity import write_atomically
from netagg.store.job import Job
from netagg.threads import using_threads

_ACTIONS = ("preflight", "publish")
"""The steps that make no artefact."""


def main(ref: str, threads: str = "1") -> int:
    """A failure's cause goes to the job's log, which the workflow shows when it stops."""
    store = Store()
    try:
        job = Job.from_json(json.loads(store.spec(ref).read_bytes()))
        with in_study(job.study) if job.study else nullcontext():
            run_job(job, store, int(threads))
        sys.stdout.flush()  # The process ends without doing so.
        return 0
    except NetaggError as error:
        cause = str(error)
        with suppress(OSError):  # Tells a cluster run that another attempt would end the same way.
            write_atomically(store.refusal, cause.encode())
    except OSError as error:
        cause = f"{error}. Nothing stored is harmed: mend that, and run the same command again."
    except MemoryError:
        cause = f"job {ref} ran out of memory."
    except Exception:
        cause = traceback.format_exc()
    print(f"netagg: {cause}", file=sys.stderr)
    with suppress(OSError):
        store.log(ref).parent.mkdir(parents=True, exist_ok=True)
        store.log(ref).write_text(cause, encoding="utf-8")
    return 1


def run_job(job: Job, store: Store, threads: int = 1) -> None:
    if changed := changed_inputs(job) or changed_software(job):
        raise NetaggError(f"{changed[0]} has changed since this run was planned. Run the same command again.")
    if job.rule in _ACTIONS:
        import_module(f"netagg.pipeline.steps.{job.rule}").act(job, store)
    elif not store.is_made(job.ref):  # A cluster tries a whole group again, finished jobs included.
        with store.draft(job.provenance()) as draft, using_threads(threads):
            build(job, store, draft)
            store.admit(draft.folder, job.ref)


def build(job: Job, store: Store, draft: Draft) -> None:
    before = {path: signature(Path(path)) for path in job.inputs}
    import_module(f"netagg.pipeline.steps.{job.rule}").run(job, store, draft)
    for path in job.inputs:
        if signature(Path(path)) != before[path]:
            raise NetaggError(f"{path} changed while it was read. Run the same command again.")
    draft.seal()


def changed_inputs(job: Job) -> list[str]:
    return [
        path
        for path, sha256 in job.inputs.items()
        if not Path(path).exists() or input_hash(Path(path)) != sha256
    ]
