"""`accelerate launch`, which starts either plain python or torchrun."""

from functools import cached_property

from trainguard.launchers.arguments import Syntax
from trainguard.launchers.base import STATIC, Launcher, RendezvousSettings, Setting
from trainguard.launchers.torchrun import DEFAULT_PORT, effective_endpoint, may_gain_settings, variable_setting
from trainguard.launchers.values import UNKNOWN

_TORCHRUN_MODES = ("multi-gpu", "use-fsdp", "use-megatron-lm")
# With any of these, what starts is not followed.
_OTHER_MODES = ("config-file", "use-deepspeed", "tpu", "cpu", "mpirun-hostfile")


class Accelerate(Launcher):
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
