"""PyTorch's launchers: torchrun, accelerate and deepspeed."""

from functools import cached_property

from trainguard.launchers.base import STATIC, Flag, Launcher, RendezvousSettings, Setting, Syntax
from trainguard.launchers.values import UNKNOWN, is_known

PREFIX = "PET_"
DEFAULT_PORT = "29500"
_C10D_DEFAULT = "localhost:29400"
DEFAULT_HOSTFILE = "/job/hostfile"
_TORCHRUN_MODES = ("multi-gpu", "use-fsdp", "use-megatron-lm")
# With any of these, what starts is not followed.
_OTHER_MODES = ("config-file", "tpu", "cpu", "mpirun-hostfile")
_EXCLUSIVE_MODES = ("cpu", "multi-gpu", "tpu", "use-deepspeed", "use-fsdp")


def _from_variable(launcher: Launcher, name: str, default: str) -> Setting:
    variables, variable = launcher.variables, PREFIX + name.upper().replace("-", "_")
    value, is_inferred = variables.get(variable), launcher.is_inferred or variables.is_inferred
    if value is None:
        return Setting(default, "", is_inferred or variables.may_have(variable))
    return Setting(value, variable, is_inferred)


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
            *("duplicate-stdout-filters", "duplicate-stderr-filters", "log-line-prefix-template", "print-completion"),
        ),
        aliases={"m": "module", "r": "redirects", "t": "tee", "h": "help"},
        abbreviates=True,
    )
    number_flags = ("node-rank", "master-port", "max-restarts", "shutdown-timeout")
    distinctive_flags = ("nnodes", "nproc-per-node", "standalone", "rdzv-backend", "rdzv-endpoint", "rdzv-id")
    # Whether every release of this entry point reads the variables.
    reads_variables = True

    def _unless_given(self, name: str, default: str) -> Setting:
        setting = _from_variable(self, name, default)
        # With its own --nnodes, what an old release would do without the variables fails too.
        is_read = self.reads_variables or "nnodes" in self.flags or not setting.source
        return setting if is_read else setting._replace(is_inferred=True)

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
            endpoint=_effective_endpoint(backend, self.setting("rdzv-endpoint"), address, port),
            run_id=self.setting("rdzv-id", "none"),
            standalone=self.setting("standalone", "0"),
            configuration=self.setting("rdzv-conf"),
        )


class DistributedLaunch(Torchrun):
    """The older entry point. Before torch 1.9 it was a program of its own, which read no `PET_` variable."""

    name = "torch.distributed.launch"
    reads_variables = False


def _effective_endpoint(backend: Setting, endpoint: Setting, address: Setting, port: Setting) -> Setting:
    """Only the static backend falls back on the master's address."""
    if endpoint.value:
        return endpoint
    if backend.value == STATIC:
        return Setting(f"{address.value}:{port.value}", address.source, address.is_inferred or endpoint.is_inferred)
    return endpoint._replace(value=_C10D_DEFAULT if backend.value == "c10d" else UNKNOWN, source="")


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
            # Of earlier releases.
            *("fp16", "ipex", "use-xpu", "use-mps-device"),
        ),
        with_value=(
            *("config-file", "num-processes", "num-machines", "machine-rank", "main-process-ip", "main-process-port"),
            *("rdzv-backend", "rdzv-conf", "max-restarts", "gpu-ids", "mixed-precision", "tee", "mpirun-hostfile"),
            *("num-cpu-threads-per-process", "log-dir", "role", "monitor-interval", "vm", "env", "mpirun-ccl"),
            *("main-training-function", "zero-stage", "gradient-accumulation-steps", "gradient-clipping"),
        ),
        aliases={"m": "module", "q": "quiet", "t": "tee", "h": "help"},
        families=(
            "deepspeed-",
            "zero3-",
            "offload-",
            "fsdp-",
            "megatron-lm-",
            "parallelism-config-",
            "dynamo-",
            "fp8-",
            "aws-",
        ),
    )
    number_flags = ("num-processes", "num-machines", "machine-rank", "main-process-port", "max-restarts")
    distinctive_flags = ("num-machines", "machine-rank", "main-process-ip", "main-process-port")

    def _unless_given(self, name: str, default: str) -> Setting:
        """The image's default config file may give it."""
        return Setting(default, is_inferred=name in ("num-processes", "num-machines") or self.is_inferred)

    @property
    def conflict(self) -> tuple[Flag, Flag] | None:
        modes = [self.flags[name] for name in _EXCLUSIVE_MODES if name in self.flags]
        if len(modes) > 1:
            return modes[0], modes[1]
        if "multi-gpu" in self.flags and self.total.is_flag and self.total.number in (0, 1):
            return self.flags["multi-gpu"], self.flags["num-processes"]
        return None

    @property
    def total(self) -> Setting:
        """The processes of all machines."""
        return self.setting("num-processes", str(max(self.gpus, 1)))

    @property
    def machines(self) -> Setting:
        return self.setting("num-machines", "1")

    @property
    def starts_deepspeed(self) -> bool:
        """Whether it leaves several machines to the deepspeed launcher, as it does unless told `standard`."""
        launcher = self.setting("deepspeed-multinode-launcher").value
        is_own = is_known(launcher) and launcher != "standard" and not self.may_have("config-file")
        return "use-deepspeed" in self.flags and is_own and (self.machines.number or 0) > 1

    @cached_property
    def starts_torchrun(self) -> bool | None:
        """Several GPUs turn that mode on too. None if unknown."""
        if self.may_have(*_OTHER_MODES):
            return None
        if "use-deepspeed" in self.flags:
            return self.setting("deepspeed-multinode-launcher").value == "standard" or None
        if self.may_have(*_TORCHRUN_MODES):
            return True
        processes = self.total.number
        return self.gpus > 1 and (None if processes is None else processes > 1)

    @property
    def processes_per_pod(self) -> Setting:
        if self.starts_torchrun is False:
            return Setting("1")
        total, machines = self.total, self.machines.number
        if self.starts_torchrun and total.number is not None and machines is not None:
            return Setting(
                str(total.number // max(machines, 1)), total.source, total.is_inferred or self.machines.is_inferred
            )
        return Setting(UNKNOWN)

    @cached_property
    def rendezvous(self) -> RendezvousSettings | None:
        """Without several machines of its own, it leaves the nodes to torchrun's variables."""
        machines = self.machines
        if not self.starts_torchrun or machines.number is None:
            return None
        backend = self.setting("rdzv-backend", STATIC)
        port = self.setting("main-process-port", DEFAULT_PORT)
        endpoint = _from_variable(self, "rdzv-endpoint", "")
        if machines.number > 1:
            # The image's default config file may hold these.
            nnodes, rank = machines, self.setting("machine-rank", UNKNOWN)
            address = self.setting("main-process-ip", UNKNOWN)
            if "same-network" not in self.flags:
                endpoint = address._replace(value=f"{address.value}:{port.value}")
        else:
            nnodes, rank = (
                _from_variable(self, "nnodes", UNKNOWN),
                _from_variable(self, "node-rank", UNKNOWN),
            )
            address = _from_variable(self, "master-addr", UNKNOWN)
        if not (nnodes.is_flag and self.may_have(*_TORCHRUN_MODES)):
            nnodes = nnodes._replace(is_inferred=True)
        return RendezvousSettings(
            nnodes=nnodes,
            node_rank=rank,
            backend=backend,
            endpoint=_effective_endpoint(backend, endpoint, address, port),
            run_id=Setting(UNKNOWN),
            standalone=_from_variable(self, "standalone", "0"),
            configuration=self.setting("rdzv-conf"),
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
        separators="_",
    )
    number_flags = ("num-nodes", "num-gpus", "master-port", "node-rank", "ssh-port")
    distinctive_flags = ("hostfile",)

    @property
    def conflict(self) -> tuple[Flag, Flag] | None:
        """The defaults, which a flag may spell out, are -1 and no text."""
        counts = [name for name in ("num-nodes", "num-gpus") if (self.setting(name).number or -1) >= 0]
        filters = [name for name in ("include", "exclude") if self.setting(name).value.strip(UNKNOWN)]
        return (self.flags[counts[0]], self.flags[filters[0]]) if counts and filters else None

    @property
    def hostfile(self) -> Setting:
        return self.setting("hostfile", DEFAULT_HOSTFILE)

    @property
    def processes_per_pod(self) -> Setting:
        """Without a flag: the pod's GPUs, or else a hostfile's slots."""
        if self.may_have("include", "exclude"):
            return Setting(UNKNOWN)
        return self.setting("num-gpus", str(self.gpus) if self.gpus and not self.hostfile.source else UNKNOWN)
