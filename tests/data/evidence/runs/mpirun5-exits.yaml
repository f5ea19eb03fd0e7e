# why: Rank 1 exits with 3 and no word, and mpirun blames rank 2.
# state: failing
# culprit: none
# mentions: no log that was read shows why
# logs: real Open MPI 5.0 on loopback, with paths replaced and libraries' frames cut
base: mpi-v2
workers: 3
pods:
  demo-launcher:
    exit: 14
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
      [demo-launcher:00000] *** reported by process [784138241,2]
      [demo-launcher:00000] *** on a NULL communicator
      [demo-launcher:00000] *** Unknown error
      [demo-launcher:00000] *** MPI_ERRORS_ARE_FATAL (processes in this communicator will now abort,
      [demo-launcher:00000] ***    and MPI will try to terminate your MPI job as well)
      --------------------------------------------------------------------------
      prterun has exited due to process rank 2 with PID 0 on node demo-launcher calling
      "abort". This may have caused other processes in the application to be
      terminated by signals sent by prterun (as reported here).
      --------------------------------------------------------------------------
