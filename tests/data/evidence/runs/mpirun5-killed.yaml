# why: Rank 1 gets SIGKILL, on the launcher's host.
# state: failing
# culprit: demo-launcher-x7k2p
# mentions: SIGKILL
# logs: real Open MPI 5.0 on loopback, with paths replaced and libraries' frames cut
base: mpi-v2
workers: 3
pods:
  demo-launcher:
    exit: 137
    after: 5
    log: |
      rank 0 step 1 loss 1.0000
      rank 1 step 1 loss 1.0000
      rank 2 step 1 loss 1.0000
      rank 0 step 2 loss 0.5000
      rank 1 step 2 loss 0.5000
      rank 2 step 2 loss 0.5000
      rank 0 step 3 loss 0.3333
      rank 1 step 3 loss 0.3333
      rank 2 step 3 loss 0.3333
      [demo-launcher:00000] *** An error occurred in Socket closed
      [demo-launcher:00000] *** reported by process [1990393857,2]
      [demo-launcher:00000] *** on a NULL communicator
      [demo-launcher:00000] *** Unknown error
      [demo-launcher:00000] *** MPI_ERRORS_ARE_FATAL (processes in this communicator will now abort,
      [demo-launcher:00000] ***    and MPI will try to terminate your MPI job as well)
      --------------------------------------------------------------------------
      prterun noticed that process rank 1 with PID 11362 on node demo-launcher exited on
      signal 9 (Killed).
      --------------------------------------------------------------------------
