"""torchrun, which takes from a `PET_` variable whatever no flag gives."""

from functools import cached_property

from trainguard.launchers.arguments import Syntax
from trainguard.launchers.base import STATIC, Launcher, RendezvousSettings, Setting
from trainguard.launchers.values import UNKNOWN, Variables

PREFIX = "PET_"
DEFAULT_PORT = "29500"
_C10D_DEFAULT = "localhost:29400"


def variable_setting(variables: Variables, name: str, default: str) -> Setting:
    variable = PREFIX + name.upper().replace("-", "_")
    value = variables.get(variable)
    return Setting(default) if value is None else Setting(value, variable)


class Torchrun(Launcher):
    name = "torchrun"
    syntax = Syntax(
        switches=("standalone", "module", "no-python", "run-path", "virtual-local-rank", "use-env", "help"),
        with_value=(
            *("nnodes", "nproc-per-node", "node-rank", "master-addr", "master-port", "local-addr"),
            *("rdzv-backend", "rdzv-endpoint", "rdzv-id", "rdzv-conf", "max-restarts", "monitor-interval"),
            *("start-method", "role", "numa-binding", "signals-to-handle", "shutdown-timeout", "event-log-handler"),
            *("log-dir", "logs-specs", "redirects", "tee", "local-ranks-filter"),
            *("duplicate-stdout-filters", "duplicate-stderr-filters"),
        ),
        aliases={"m": "module", "r": "redirects", "t": "tee", "h": "help"},
        abbreviates=True,
    )
    number_flags = ("node-rank", "master-port", "max-restarts", "shutdown-timeout")
    distinctive_flags = ("nnodes", "nproc-per-node", "standalone", "rdzv-backend", "rdzv-endpoint", "rdzv-id")
    # Whether every release of this entry point reads the variables.
    reads_variables = True

    def _unless_given(self, name: str, default: str) -> Setting:
        return variable_setting(self.variables, name, default)

    @property
    def processes_per_pod(self) -> Setting:
        return self.setting("nproc-per-node", "1")

    @cached_property
    def rendezvous(self) -> RendezvousSettings | None:
        if not self.is_complete:
            return None
        backend, nnodes = self.setting("rdzv-backend", STATIC), self.setting("nnodes", "1")
        address, port = self.setting("master-addr", "127.0.0.1"), self.setting("master-port", DEFAULT_PORT)
        return RendezvousSettings(
            nnodes=nnodes,
            node_rank=self.setting("node-rank", "0"),
            backend=backend,
            endpoint=effective_endpoint(backend, self.setting("rdzv-endpoint"), address, port),
            run_id=self.setting("rdzv-id", "none"),
            standalone=self.setting("standalone", "0"),
            configuration=self.setting("rdzv-conf"),
            is_certain=not may_gain_settings(self.variables) and (self.reads_variables or nnodes.is_flag),
        )


class DistributedLaunch(Torchrun):
    """The older entry point. Before torch 1.9 it was a program of its own, which read no `PET_` variable."""

    name = "torch.distributed.launch"
    reads_variables = False


def effective_endpoint(backend: Setting, endpoint: Setting, address: Setting, port: Setting) -> Setting:
    """Only the static backend falls back on the master's address."""
    if endpoint.value:
        return endpoint
    if backend.value == STATIC:
        return Setting(f"{address.value}:{port.value}", address.source)
    return Setting(_C10D_DEFAULT if backend.value == "c10d" else UNKNOWN)


def may_gain_settings(variables: Variables) -> bool:
    return any(PREFIX.startswith(prefix) or prefix.startswith(PREFIX) for prefix in variables.env_from)
