# why: The workers lack the program.
# state: failing
# culprit: none
# mentions: \./train
# logs: real Open MPI 4.1 on loopback, with paths replaced and libraries' frames cut
base: mpi-v2
workers: 3
pods:
  demo-launcher:
    exit: 132
    after: 5
    log: |
      --------------------------------------------------------------------------
      mpirun was unable to launch the specified application as it could not access
      or execute an executable:

      Executable: ./train
      Node: demo-worker-0

      while attempting to start process rank 0.
      --------------------------------------------------------------------------
      3 total processes failed to start
