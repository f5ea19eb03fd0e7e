# why: Rank 1 reads a null pointer.
# state: failing
# culprit: demo-worker-1
# mentions: native code
# logs: real Open MPI 4.1 on loopback, with paths replaced and libraries' frames cut
base: mpi-v2
workers: 3
pods:
  demo-launcher:
    exit: 139
    after: 5
    log: |
      rank 0 step 1 loss 1.0000rank 1 step 1 loss 1.0000
      rank 2 step 1 loss 1.0000

      rank 1 step 2 loss 0.5000rank 2 step 2 loss 0.5000rank 0 step 2 loss 0.5000


      rank 0 step 3 loss 0.3333
      rank 1 step 3 loss 0.3333rank 2 step 3 loss 0.3333

      [demo-worker-1:10889] *** Process received signal ***
      [demo-worker-1:10889] Signal: Segmentation fault (11)
      [demo-worker-1:10889] Signal code: Address not mapped (1)
      [demo-worker-1:10889] Failing at address: (nil)
      [demo-worker-1:10889] [ 0] /lib/x86_64-linux-gnu/libc.so.6(+0x3c050)[0x7fe0db2ad050]
      [demo-worker-1:10889] *** End of error message ***
      --------------------------------------------------------------------------
      Primary job  terminated normally, but 1 process returned
      a non-zero exit code. Per user-direction, the job has been aborted.
      --------------------------------------------------------------------------
      --------------------------------------------------------------------------
      mpirun noticed that process rank 1 with PID 10889 on node demo-worker-1 exited on signal 11 (Segmentation fault).
      --------------------------------------------------------------------------
