# why: Rank 1 exits with 3 and no word.
# state: failing
# culprit: none
# mentions: code 3
# logs: real Open MPI 4.1 on loopback, with paths replaced and libraries' frames cut
base: mpi-v2
workers: 3
pods:
  demo-launcher:
    exit: 3
    after: 5
    log: |
      rank 2 step 1 loss 1.0000
      rank 0 step 1 loss 1.0000
      rank 0 step 2 loss 0.5000
      rank 1 step 1 loss 1.0000
      rank 2 step 2 loss 0.5000rank 1 step 2 loss 0.5000

      rank 0 step 3 loss 0.3333
      rank 1 step 3 loss 0.3333rank 2 step 3 loss 0.3333

      --------------------------------------------------------------------------
      Primary job  terminated normally, but 1 process returned
      a non-zero exit code. Per user-direction, the job has been aborted.
      --------------------------------------------------------------------------
      --------------------------------------------------------------------------
      mpirun detected that one or more processes exited with non-zero status, thus causing
      the job to be terminated. The first process to do so was:

        Process name: [[4765,1],1]
        Exit code:    3
      --------------------------------------------------------------------------
