# why: No worker runs sshd.
# state: failing
# culprit: demo-launcher-x7k2p
# mentions: sshd
# logs: real Open MPI 4.1 on loopback, with paths replaced and libraries' frames cut
base: mpi-v2
workers: 3
pods:
  demo-launcher:
    exit: 255
    after: 5
    log: |
      ssh: connect to host demo-worker-2 port 22: Connection refused
      --------------------------------------------------------------------------
      ORTE was unable to reliably start one or more daemons.
      This usually is caused by:

      * not finding the required libraries and/or binaries on
        one or more nodes. Please check your PATH and LD_LIBRARY_PATH
        settings, or configure OMPI with --enable-orterun-prefix-by-default

      * lack of authority to execute on one or more specified nodes.
        Please verify your allocation and authorities.

      * the inability to write startup files into /tmp (--tmpdir/orte_tmpdir_base).
        Please check with your sys admin to determine the correct location to use.

      *  compilation of the orted with dynamic libraries when static are required
        (e.g., on Cray). Please check your configure cmd line and consider using
        one of the contrib/platform definitions for your system type.

      * an inability to create a connection back to mpirun due to a
        lack of common network interfaces and/or no route found between
        them. Please check network connectivity (including firewalls
        and network routing requirements).
      --------------------------------------------------------------------------
      --------------------------------------------------------------------------
      ORTE does not know how to route a message to the specified daemon
      located on the indicated node:

        my node:   demo-launcher
        target node:  demo-worker-0

      This is usually an internal programming error that should be
      reported to the developers. In the meantime, a workaround may
      be to set the MCA param routed=direct on the command line or
      in your environment. We apologize for the problem.
      --------------------------------------------------------------------------
      [demo-launcher:11251] 1 more process has sent help message help-errmgr-base.txt / no-path
      [demo-launcher:11251] Set MCA parameter "orte_base_help_aggregate" to 0 to see all help / error messages
