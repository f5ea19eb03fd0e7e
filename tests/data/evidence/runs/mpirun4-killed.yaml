# why: Rank 1 gets SIGKILL.
# state: failing
# culprit: demo-worker-1
# mentions: SIGKILL
# logs: real Open MPI 4.1 on loopback, with paths replaced and libraries' frames cut
base: mpi-v2
workers: 3
pods:
  demo-launcher:
    exit: 137
    after: 5
    log: |
      rank 1 step 1 loss 1.0000
      rank 0 step 1 loss 1.0000
      rank 2 step 1 loss 1.0000
      rank 1 step 2 loss 0.5000
      rank 0 step 2 loss 0.5000
      rank 2 step 2 loss 0.5000
      rank 1 step 3 loss 0.3333
      rank 0 step 3 loss 0.3333
      rank 2 step 3 loss 0.3333
      --------------------------------------------------------------------------
      Primary job  terminated normally, but 1 process returned
      a non-zero exit code. Per user-direction, the job has been aborted.
      --------------------------------------------------------------------------
      --------------------------------------------------------------------------
      mpirun noticed that process rank 1 with PID 9746 on node demo-worker-1 exited on signal 9 (Killed).
      --------------------------------------------------------------------------
