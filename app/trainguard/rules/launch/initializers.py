"""What Trainer's initializers are asked to fetch."""

from collections.abc import Iterator

from trainguard.findings import Problem, at
from trainguard.resources.kinds import TRAIN_JOB
from trainguard.resources.trainer.trainjobs import TrainJob
from trainguard.rules.registry import WARN, rule

_HUGGING_FACE = "hf://"


@rule("dataset-uri-incomplete", WARN, TRAIN_JOB)
def dataset_uri_incomplete(job: TrainJob) -> Iterator[Problem]:
    """A dataset's `hf://` address lacks its owner or its name.

    Trainer's dataset initializer needs both, and crashes on one. Another initializer image may accept it.

    Fix: Write `hf://OWNER/NAME`.
    """
    dataset = job.spec.initializer.dataset
    if dataset and dataset.storage_uri.startswith(_HUGGING_FACE):
        owner, _, path = dataset.storage_uri.removeprefix(_HUGGING_FACE).partition("/")
        if not (owner and path.partition("/")[0]):
            message = "the dataset initializer needs an owner and a name, and crashes otherwise; write hf://OWNER/NAME"
            yield Problem(at("spec", "initializer", "dataset", "storageUri"), message)
