"""mpirun, with Open MPI's options and the commonest of Intel MPI's and MPICH's."""

import re
from functools import cached_property

from trainguard.launchers.base import Launcher, Syntax
from trainguard.launchers.values import UNKNOWN, is_known
from trainguard.workloads.variables import HOSTFILE

_HYDRA_OPTIONS = (
    *("f", "hosts", "ppn", "perhost", "bootstrap", "bootstrap-exec", "launcher", "launcher-exec", "iface"),
    *("genvlist", "envlist", "rmk", "membind", "demux", "gpus-per-proc", "prepend-pattern", "outfile-pattern"),
)
# The training operator sets the bootstrap for any implementation.
_HYDRA_VARIABLE = re.compile("HYDRA_|I_MPI_(?!HYDRA_BOOTSTRAP)")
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
                *("genvall", "envall", "genvnone", "envnone", "l", "prepend-rank", "print-all-exitcodes"),
            }
        ),
        with_value=frozenset(
            {
                *("np", "npernode", "npersocket", "host", "hostfile", "default-hostfile", "rankfile", "x"),
                *("map-by", "rank-by", "bind-to", "cpu-set", "cpu-list", "cpus-per-proc", "cpus-per-rank", "ppr"),
                *("prefix", "path", "wdir", "wd", "preload-files", "output-filename", "stdin", "timeout"),
                *("max-restarts", "launch-agent", "report-pid", "report-uri", "output", "display", "runtime-options"),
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
        separators="-",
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
    def is_hydra(self) -> bool:
        """Whether it has an option or a variable of MPICH or Intel MPI, and no option of Open MPI."""
        has_variable = any(map(_HYDRA_VARIABLE.match, self.variables.values))
        return not self.is_open_mpi and (has_variable or any(name in self.flags for name in ("genv", *_HYDRA_OPTIONS)))

    @property
    def ignores_given_hostfile(self) -> bool:
        """Open MPI 5, which alone has these options, does not read the controllers' variable that names the file."""
        is_fifth = any(flag.spelling.endswith(("prtemca", "runtime-options")) for flag in self.all_flags)
        names_hosts = self.may_have("hostfile", "default-hostfile", "host", "rankfile")
        return is_fifth and not (names_hosts or self.may_have_parameter("prte_default_", "prte_set_default_"))

    @property
    def ranks_per_host(self) -> int | None:
        """What its options ask for, in place of each host's slots."""
        if ppr := re.fullmatch(r"ppr:([0-9]{1,9}):node(:.*)?", self.setting("map-by").value):
            return int(ppr[1])
        counts = (self.setting(name).number for name in ("ppn", "perhost", "npernode", "pernode"))
        return next((count for count in counts if count and count > 0), None)

    @property
    def ranks(self) -> int | None:
        """What `-np` asks for. With several programs, this is the first one's share."""
        return self.setting("np").number or None

    @property
    def mapping(self) -> str | None:
        """`slot` if it fills one host after another, `node` if it goes round them, and None if it does neither."""
        layouts = ("ppn", "perhost", "npernode", "npersocket", "ppr", "cpus-per-proc", "cpus-per-rank", "nolocal")
        policy = "node" if "bynode" in self.flags else self.setting("map-by").value.lower().partition(":")[0]
        if self.may_have(*layouts) or any("mapping_policy" in name for name in self.parameters):
            return None
        return "node" if policy == "node" else "slot" if is_known(policy) and policy not in ("ppr", "seq") else None

    @property
    def has_several_programs(self) -> bool:
        return ":" in self.script_arguments

    @property
    def uses_given_hosts(self) -> bool:
        """Whether it takes its hosts from the controller's hostfile."""
        hostfiles = (self.setting(name, HOSTFILE).value for name in ("hostfile", "default-hostfile"))
        from_parameter = self.parameters.get("orte_default_hostfile", HOSTFILE)
        has_own = self.may_have("host", "hosts", "f", "rankfile", *_OPTION_FILES) or self.ignores_given_hostfile
        return not has_own and all(path == HOSTFILE for path in (*hostfiles, from_parameter))

    @property
    def keeps_to_slots(self) -> bool:
        """Whether it is Open MPI's, and refuses to start more ranks than that hostfile has slots."""
        policies = [self.setting("map-by").value, *(v for k, v in self.parameters.items() if "mapping_policy" in k)]
        return (
            self.uses_given_hosts
            and not (self.is_hydra or self.may_have("oversubscribe", "use-hwthread-cpus"))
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
        is_open = self.is_hydra or self.may_have("genvall", "envall", "runtime-options")
        is_open |= self.may_have_parameter("env_list", "fwd_environment")
        has_pattern = any("*" in name or not is_known(name) for name in names)
        return None if is_open or has_pattern or self.has_several_programs else names
