# why: Four processes for three slots.
# state: failing
# culprit: demo-launcher-x7k2p
# mentions: slots
# logs: real Open MPI 4.1 on loopback, with paths replaced and libraries' frames cut
base: mpi-v2
workers: 3
pods:
  demo-launcher:
    exit: 1
    after: 5
    log: |
      --------------------------------------------------------------------------
      There are not enough slots available in the system to satisfy the 4
      slots that were requested by the application:

        python

      Either request fewer slots for your application, or make more slots
      available for use.

      A "slot" is the Open MPI term for an allocatable unit where we can
      launch a process.  The number of slots available are defined by the
      environment in which Open MPI processes are run:

        1. Hostfile, via "slots=N" clauses (N defaults to number of
           processor cores if not provided)
        2. The --host command line parameter, via a ":N" suffix on the
           hostname (N defaults to 1 if not provided)
        3. Resource manager (e.g., SLURM, PBS/Torque, LSF, etc.)
        4. If none of a hostfile, the --host command line parameter, or an
           RM is present, Open MPI defaults to the number of processor cores

      In all the above cases, if you want Open MPI to default to the number
      of hardware threads instead of the number of processor cores, use the
      --use-hwthread-cpus option.

      Alternatively, you can use the --oversubscribe option to ignore the
      number of available slots when deciding the number of processes to
      launch.
      --------------------------------------------------------------------------
