"""PyTorch's launchers: torchrun, accelerate and deepspeed."""

from functools import cached_property

from trainguard.launchers.base import STATIC, Launcher, RendezvousSettings, Setting, Syntax
from trainguard.launchers.values import UNKNOWN, Variables

PREFIX = "PET_"
DEFAULT_PORT = "29500"
_C10D_DEFAULT = "localhost:29400"
DEFAULT_HOSTFILE = "/job/hostfile"
_TORCHRUN_MODES = ("multi-gpu", "use-fsdp", "use-megatron-lm")
# With any of these, what starts is not followed.
_OTHER_MODES = ("config-file", "use-deepspeed", "tpu", "cpu", "mpirun-hostfile")


def variable_setting(variables: Variables, name: str, default: str) -> Setting:
    variable = PREFIX + name.upper().replace("-", "_")
    value = variables.get(variable)
    return Setting(default) if value is None else Setting(value, variable)


class Torchrun(Launcher):
    """It takes from a `PET_` variable whatever no flag gives."""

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


class Accelerate(Launcher):
    """`accelerate launch`, which starts plain python, torchrun or deepspeed."""

    name = "accelerate"
    syntax = Syntax(
        switches=(
            *_TORCHRUN_MODES,
            *("use-deepspeed", "tpu", "cpu", "module", "no-python", "same-network", "quiet", "debug", "help"),
            *("enable-cpu-affinity", "use-parallelism-config", "downcast-bf16", "fp8-use-autocast-during-eval"),
            *("dynamo-use-fullgraph", "dynamo-use-dynamic", "dynamo-use-regional-compilation"),
            *("tpu-cluster", "no-tpu-cluster", "tpu-use-sudo"),
        ),
        with_value=(
            *("config-file", "num-processes", "num-machines", "machine-rank", "main-process-ip", "main-process-port"),
            *("rdzv-backend", "rdzv-conf", "max-restarts", "gpu-ids", "mixed-precision", "tee", "mpirun-hostfile"),
        ),
        aliases={"m": "module", "q": "quiet", "t": "tee", "h": "help"},
        has_others=True,
    )
    number_flags = ("num-processes", "num-machines", "machine-rank", "main-process-port", "max-restarts")
    distinctive_flags = ("num-machines", "machine-rank", "main-process-ip", "main-process-port")

    @property
    def _processes(self) -> Setting:
        return self.setting("num-processes", str(max(self.gpus, 1)))

    @cached_property
    def starts_torchrun(self) -> bool | None:
        """Several GPUs turn that mode on too. None if unknown."""
        if self.may_have(*_OTHER_MODES):
            return None
        if self.may_have(*_TORCHRUN_MODES):
            return True
        processes = self._processes.number
        return self.gpus > 1 and (None if processes is None else processes > 1)

    @property
    def processes_per_pod(self) -> Setting:
        if self.starts_torchrun is False:
            return Setting("1")
        total, machines = self._processes, self.setting("num-machines", "1").number
        if self.starts_torchrun and total.number is not None and machines is not None:
            return Setting(str(total.number // max(machines, 1)), total.source)
        return Setting(UNKNOWN)

    @cached_property
    def rendezvous(self) -> RendezvousSettings | None:
        """Without several machines of its own, it leaves the nodes to torchrun's variables."""
        machines = self.setting("num-machines", "1")
        if not self.starts_torchrun or machines.number is None:
            return None
        variables, backend = self.variables, self.setting("rdzv-backend", STATIC)
        port = self.setting("main-process-port", DEFAULT_PORT)
        endpoint = variable_setting(variables, "rdzv-endpoint", "")
        if machines.number > 1:
            # The image's default config file may hold these.
            nnodes, rank = machines, self.setting("machine-rank", UNKNOWN)
            address = self.setting("main-process-ip", UNKNOWN)
            if "same-network" not in self.flags:
                endpoint = Setting(f"{address.value}:{port.value}", address.source)
        else:
            nnodes, rank = (
                variable_setting(variables, "nnodes", UNKNOWN),
                variable_setting(variables, "node-rank", UNKNOWN),
            )
            address = variable_setting(variables, "master-addr", UNKNOWN)
        return RendezvousSettings(
            nnodes=nnodes,
            node_rank=rank,
            backend=backend,
            endpoint=effective_endpoint(backend, endpoint, address, port),
            run_id=Setting(UNKNOWN),
            standalone=variable_setting(variables, "standalone", "0"),
            configuration=self.setting("rdzv-conf"),
            is_certain=nnodes.is_flag and self.may_have(*_TORCHRUN_MODES) and not may_gain_settings(variables),
        )


class DeepSpeed(Launcher):
    """It finds its other nodes in a hostfile."""

    name = "deepspeed"
    syntax = Syntax(
        switches=(
            *("module", "no-python", "no-local-rank", "no-ssh", "no-ssh-check", "force-multi", "save-pid"),
            *("elastic-training", "bind-cores-to-rank", "quiet", "help"),
        ),
        with_value=(
            *("hostfile", "include", "exclude", "num-nodes", "num-gpus", "min-elastic-nodes", "max-elastic-nodes"),
            *("master-addr", "master-port", "node-rank", "launcher", "launcher-args", "ssh-port", "venv-script"),
            *("enable-each-rank-log", "autotuning", "bind-core-list", "log-level"),
        ),
        aliases={
            "H": "hostfile",
            "i": "include",
            "e": "exclude",
            "q": "quiet",
            "h": "help",
            "num-accelerators": "num-gpus",
        },
        abbreviates=True,
    )
    number_flags = ("num-nodes", "num-gpus", "master-port", "node-rank", "ssh-port")
    distinctive_flags = ("hostfile",)

    @property
    def hostfile(self) -> Setting:
        return self.setting("hostfile", DEFAULT_HOSTFILE)

    @property
    def processes_per_pod(self) -> Setting:
        """Without a flag: the pod's GPUs, or else a hostfile's slots."""
        if self.may_have("include", "exclude"):
            return Setting(UNKNOWN)
        return self.setting("num-gpus", str(self.gpus) if self.gpus and not self.hostfile.source else UNKNOWN)
