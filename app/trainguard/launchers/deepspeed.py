"""The `deepspeed` launcher, which finds its other nodes in a hostfile."""

from trainguard.launchers.arguments import Syntax
from trainguard.launchers.base import Launcher, Setting
from trainguard.launchers.values import UNKNOWN

DEFAULT_HOSTFILE = "/job/hostfile"


class DeepSpeed(Launcher):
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
