"""Random jobs, and real objects with one value replaced."""

from hypothesis import strategies as st

from harness.examples import EXAMPLES, make, replaced, role
from trainguard.resources.kinds import JOBS

RICH_OBJECTS = [make(example["base"], example.get("set")) for _, example in EXAMPLES]
RICH_RUNTIMES = [m for m in RICH_OBJECTS if m["kind"].endswith("Runtime")]
WRONG_VALUES = [
    None,
    True,
    0,
    -1,
    2**31 - 1,
    -(2**31),
    2**70,
    1.5,
    1e300,
    "",
    "x",
    "0",
    "\x1b[2J\n",
    "9e999",
    "é" * 500,
]
WRONG_VALUES += [[], [None], [[]], [{}], ["x"], {}, {"": None}, {"name": {}}]

json_values = st.sampled_from(WRONG_VALUES) | st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)


def paths_in(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths_in(value[key], (*path, key))


@st.composite
def damaged(draw, manifest):
    return replaced(manifest, draw(st.sampled_from(list(paths_in(manifest)))), draw(json_values))


@st.composite
def jobs(draw, kind):
    spellings = [*kind.roles, *kind.roles, *kind.roles, *(name.lower() for name in kind.roles), "a/b~"]
    names = draw(st.lists(st.sampled_from(spellings), min_size=1, max_size=4, unique=not kind.legacy))
    counts = st.sampled_from([{"replicas": 0}, {"replicas": 1}, {"replicas": 1}, {"replicas": 2}, {}])
    roles = [(name, role(kind.container or "main", **draw(counts), unknown=[1])) for name in names]
    optional = {
        "runPolicy": st.sampled_from([None, {}, {"cleanPodPolicy": "All"}, {"backoffLimit": 0, "unknown": 1}]),
        "elasticPolicy": st.just({}),
        "successPolicy": st.just("AllWorkers"),
        "cleanPodPolicy": st.just("All"),
        "terminationPolicy": st.just({"chief": {"replicaName": "WORKER"}}),
    }
    fields = {name: values for name, values in optional.items() if name in {"runPolicy", *kind.spec_fields}}
    spec = draw(st.fixed_dictionaries({}, optional=fields))
    spec[kind.replica_field] = [r | {"tfReplicaType": name} for name, r in roles] if kind.legacy else dict(roles)
    annotations = st.sampled_from([None, {}, {"a": "b"}, {"trainguard/termination-policy": "from a clone"}])
    metadata = st.fixed_dictionaries({"name": st.just("demo")}, optional={"annotations": annotations})
    rest = draw(st.fixed_dictionaries({}, optional={"metadata": metadata}))
    return {"apiVersion": kind.api_version, "kind": kind.name, "spec": spec, **rest}


@st.composite
def submissions(draw):
    """A job, and for an update the stored one."""
    kind = draw(st.sampled_from(JOBS))
    return draw(jobs(kind)), draw(st.none() | jobs(kind))
