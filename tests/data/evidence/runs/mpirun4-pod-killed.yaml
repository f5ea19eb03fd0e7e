# why: Rank 1's daemon gets SIGKILL too.
# state: failing
# culprit: demo-worker-1
# mentions: lost
# logs: real Open MPI 4.1 on loopback, with paths replaced and libraries' frames cut
base: mpi-v2
workers: 3
pods:
  demo-launcher:
    exit: 205
    after: 5
    log: |
      rank 0 step 1 loss 1.0000
      rank 0 step 2 loss 0.5000
      rank 2 step 1 loss 1.0000
      rank 1 step 1 loss 1.0000
      rank 0 step 3 loss 0.3333
      rank 2 step 2 loss 0.5000
      rank 2 step 3 loss 0.3333
      rank 1 step 2 loss 0.5000
      rank 1 step 3 loss 0.3333
      --------------------------------------------------------------------------
      ORTE has lost communication with a remote daemon.

        HNP daemon   : [[4640,0],0] on node demo-launcher
        Remote daemon: [[4640,0],2] on node demo-worker-1

      This is usually due to either a failure of the TCP network
      connection to the node, or possibly an internal failure of
      the daemon itself. We cannot recover from this failure, and
      therefore will terminate the job.
      --------------------------------------------------------------------------
