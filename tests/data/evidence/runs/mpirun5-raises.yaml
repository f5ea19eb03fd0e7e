# why: Rank 1 raises, on the launcher's host.
# state: failing
# culprit: none
# mentions: batch_size
# logs: real Open MPI 5.0 on loopback, with paths replaced and libraries' frames cut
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
        Proc: [[19957,1],1]
        Errorcode: 1

      NOTE: invoking MPI_ABORT causes Open MPI to kill all MPI processes.
      You may or may not see output from other processes, depending on
      exactly when Open MPI kills them.
      --------------------------------------------------------------------------
      [demo-launcher:00000] *** An error occurred in Socket closed
      [demo-launcher:00000] *** reported by process [1307901953,0]
      [demo-launcher:00000] *** on a NULL communicator
      [demo-launcher:00000] *** Unknown error
      [demo-launcher:00000] *** MPI_ERRORS_ARE_FATAL (processes in this communicator will now abort,
      [demo-launcher:00000] ***    and MPI will try to terminate your MPI job as well)
      --------------------------------------------------------------------------
      prterun has exited due to process rank 1 with PID 0 on node demo-launcher calling
      "abort". This may have caused other processes in the application to be
      terminated by signals sent by prterun (as reported here).
      --------------------------------------------------------------------------
