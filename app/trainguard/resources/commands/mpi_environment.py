"""How controllers tell Open MPI where its hosts are."""

from trainguard.resources.kube.environment import Environment

HOSTFILE = "/etc/mpi/hostfile"
SSH_RETRIES = "-o ConnectionAttempts=10"


def open_mpi_variables(slots: int) -> Environment:
    return {
        "OMPI_MCA_orte_keep_fqdn_hostnames": "true",
        "OMPI_MCA_orte_default_hostfile": HOSTFILE,
        "OMPI_MCA_plm_rsh_args": SSH_RETRIES,
        "OMPI_MCA_orte_set_default_slots": str(slots),
    }
