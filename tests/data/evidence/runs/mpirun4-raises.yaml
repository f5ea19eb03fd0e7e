# why: Rank 1 raises. mpirun does not say on which host.
# state: failing
# culprit: none
# mentions: batch_size
# logs: real Open MPI 4.1 on loopback, with paths replaced and libraries' frames cut
base: mpi-v2
workers: 3
pods:
  demo-launcher:
    exit: 1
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
      Traceback (most recent call last):
        File "train.py", line 7, in <module>
          if mode == "raises": raise ValueError("Expected input batch_size (32) to match target batch_size (31).")
      ValueError: Expected input batch_size (32) to match target batch_size (31).
      --------------------------------------------------------------------------
      MPI_ABORT was invoked on rank 1 in communicator MPI_COMM_WORLD
      with errorcode 1.

      NOTE: invoking MPI_ABORT causes Open MPI to kill all MPI processes.
      You may or may not see output from other processes, depending on
      exactly when Open MPI kills them.
      --------------------------------------------------------------------------
