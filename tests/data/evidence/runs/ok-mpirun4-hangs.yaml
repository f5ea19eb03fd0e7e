# why: Rank 1 sleeps. MPI has no timeout, so nothing shows it.
# state: healthy
# culprit: none
# mentions: running
# logs: real Open MPI 4.1 on loopback, with paths replaced and libraries' frames cut
base: mpi-v2
workers: 3
pods:
  demo-launcher:
    log: |
      rank 0 step 1 loss 1.0000
      rank 1 step 1 loss 1.0000
      rank 2 step 1 loss 1.0000
      rank 1 step 2 loss 0.5000
      rank 0 step 2 loss 0.5000
      rank 2 step 2 loss 0.5000
      rank 0 step 3 loss 0.3333
      rank 1 step 3 loss 0.3333
      rank 2 step 3 loss 0.3333
