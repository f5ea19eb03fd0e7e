"""mpirun, with Open MPI's options and the commonest of Intel MPI's and MPICH's."""

from functools import cached_property

from trainguard.launchers.base import Launcher, Syntax
from trainguard.launchers.values import UNKNOWN, is_known
from trainguard.workloads.variables import HOSTFILE

_HYDRA_OPTIONS = ("f", "hosts", "ppn", "perhost", "bootstrap", "bootstrap-exec", "launcher", "launcher-exec", "iface")
_PARAMETER_PREFIXES = ("OMPI_MCA_", "PRTE_MCA_")
# Files of further options.
_OPTION_FILES = ("tune", "am", "app")


class Mpirun(Launcher):
    name = "mpirun"
    syntax = Syntax(
        switches=frozenset(
            {
                *("allow-run-as-root", "oversubscribe", "nooversubscribe", "use-hwthread-cpus", "nolocal", "pernode"),
                *("bynode", "byslot", "bycore", "bind-to-core", "bind-to-socket", "noprefix", "novm", "s", "d"),
                *("q", "quiet", "v", "verbose", "tag-output", "timestamp-output", "merge-stderr-to-stdout", "xml"),
                *("display-map", "display-allocation", "display-topo", "display-devel-map", "report-bindings"),
                *("preload-binary", "enable-recovery", "disable-recovery", "continuous", "leave-session-attached"),
                *("debug-daemons", "debug-devel", "get-stack-traces", "report-state-on-timeout", "show-progress"),
                *("genvall", "envall", "l", "prepend-rank"),
            }
        ),
        with_value=frozenset(
            {
                *("np", "npernode", "npersocket", "host", "hostfile", "default-hostfile", "rankfile", "x"),
                *("map-by", "rank-by", "bind-to", "cpu-set", "cpu-list", "cpus-per-proc", "cpus-per-rank", "ppr"),
                *("prefix", "path", "wdir", "wd", "preload-files", "output-filename", "stdin", "timeout"),
                *("max-restarts", "launch-agent", "report-pid", "report-uri", "output", "display"),
                *_OPTION_FILES,
                *_HYDRA_OPTIONS,
            }
        ),
        with_two_values=("mca", "genv", "env"),
        aliases={
            "N": "npernode",
            "H": "host",
            "machinefile": "hostfile",
            "rf": "rankfile",
            **dict.fromkeys(("n", "c"), "np"),
            **dict.fromkeys(("gmca", "prtemca", "pmixmca"), "mca"),
        },
        allows_one_dash=True,
    )

    @property
    def adds_python(self) -> bool:
        return False

    @cached_property
    def parameters(self) -> dict[str, str]:
        """Open MPI's MCA parameters, from variables and flags."""
        variables = self.variables.values
        names = (name for name in variables if name.startswith(_PARAMETER_PREFIXES))
        found = {name.partition("_MCA_")[2]: variables[name] or "" for name in names}
        return found | {flag.values[0]: flag.value for flag in self.all_flags if flag.name == "mca"}

    def may_have_parameter(self, *fragments: str) -> bool:
        is_open = self.may_have(*_OPTION_FILES) or self.variables.others is not None
        return is_open or any(part in name for name in self.parameters for part in (*fragments, UNKNOWN))

    @property
    def is_open_mpi(self) -> bool:
        """Whether it has an option that the others lack."""
        return any(name in self.flags for name in ("x", "mca", "allow-run-as-root"))

    @property
    def ranks(self) -> int | None:
        """What `-np` asks for. With several programs, this is the first one's share."""
        return self.setting("np").number or None

    @property
    def fills_slots(self) -> bool:
        """Whether it starts one rank in each slot, as it does when told nothing else."""
        layouts = ("np", "npernode", "npersocket", "pernode", "ppr", "cpus-per-proc", "cpus-per-rank", "nolocal")
        return not self.may_have(*layouts) and self.setting("map-by", "slot").value in ("slot", "node")

    @property
    def has_several_programs(self) -> bool:
        return ":" in self.script_arguments

    @property
    def uses_given_hosts(self) -> bool:
        """Whether it takes its hosts from the controller's hostfile."""
        hostfiles = (self.setting(name, HOSTFILE).value for name in ("hostfile", "default-hostfile"))
        from_parameter = self.parameters.get("orte_default_hostfile", HOSTFILE)
        has_own = self.may_have("host", "hosts", "f", "rankfile", *_OPTION_FILES)
        return not has_own and all(path == HOSTFILE for path in (*hostfiles, from_parameter))

    @property
    def keeps_to_slots(self) -> bool:
        """Whether it is Open MPI's, and refuses to start more ranks than that hostfile has slots."""
        policies = [self.setting("map-by").value, *(v for k, v in self.parameters.items() if "mapping_policy" in k)]
        return (
            self.uses_given_hosts
            and not self.may_have("oversubscribe", "use-hwthread-cpus", "genv", *_HYDRA_OPTIONS)
            and not self.may_have_parameter("oversubscribe")
            and all(is_known(policy) and "oversubscribe" not in policy.lower() for policy in policies)
        )

    @property
    def uses_ssh(self) -> bool:
        agents = ("I_MPI_HYDRA_BOOTSTRAP", "I_MPI_HYDRA_BOOTSTRAP_EXEC", "HYDRA_LAUNCHER", "HYDRA_LAUNCHER_EXEC")
        return not (
            self.may_have("bootstrap", "bootstrap-exec", "launcher", "launcher-exec")
            or self.may_have_parameter("rsh_agent", "ssh_agent")
            or "plm" in self.parameters
            or any(self.variables.get(name) is not None for name in agents)
        )

    def may_forward(self, name: str) -> bool:
        """Whether ranks on other hosts may get this variable."""
        return self._forwarded is None or name in self._forwarded

    @cached_property
    def _forwarded(self) -> set[str] | None:
        names = {flag.value.partition("=")[0] for flag in self.all_flags if flag.name == "x"}
        is_open = self.may_have("genv", "genvall", "envall", *_HYDRA_OPTIONS) or self.may_have_parameter("env_list")
        has_pattern = any("*" in name or not is_known(name) for name in names)
        return None if is_open or has_pattern or self.has_several_programs else names
