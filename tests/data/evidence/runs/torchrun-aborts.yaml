# why: Rank 1 calls abort().
# state: failing
# culprit: demo-worker-0
# mentions: exitcode: -6
# logs: real torchrun 2.13.0 (Gloo) on loopback, with paths replaced and libraries' frames cut
base: pytorch
workers: 2
pods:
  demo-master-0:
    exit: 1
    after: 12
    log: |
      [W1231 05:49:22.016909858 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:49:26.065512123 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      rank 0 step 1 loss 1.0000
      ERROR:root:no cache, going on without it
      Traceback (most recent call last):
        File "/workspace/train.py", line 25, in main
          try: open("/data/cache.idx")
      FileNotFoundError: [Errno 2] No such file or directory: '/data/cache.idx'
      rank 0 step 2 loss 0.5000
      rank 0 step 3 loss 0.3333
      rank 0 step 4 loss 0.2500
      [rank0]: Traceback (most recent call last):
      [rank0]:   File "/workspace/train.py", line 33, in <module>
      [rank0]:     main()
      [rank0]:   File "/workspace/train.py", line 28, in main
      [rank0]:     dist.all_reduce(torch.ones(1000))
      [rank0]: RuntimeError: [/__w/pytorch/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:537] Read error [127.0.1.11]:47528: Connection reset by peer. This is typically caused by a remote worker hanging or bugs in the application. Check the logs of the remote worker before reporting an error. GLHF!
      E1231 05:49:27.954000 11336 torch/distributed/elastic/multiprocessing/api.py:1002] failed (exitcode: 1) local_rank: 0 (pid: 11448) of binary: /opt/conda/bin/python3
      Traceback (most recent call last):
      torch.distributed.elastic.multiprocessing.errors.ChildFailedError:
      ============================================================
      train.py FAILED
      ------------------------------------------------------------
      Failures:
        <NO_OTHER_FAILURES>
      ------------------------------------------------------------
      Root Cause (first observed failure):
      [0]:
        time      : 2026-12-31_05:49:27
        host      : demo-master-0
        rank      : 0 (local_rank: 0)
        exitcode  : 1 (pid: 11448)
        error_file: <N/A>
        traceback : To enable traceback see: https://pytorch.org/docs/stable/elastic/errors.html
      ============================================================
  demo-worker-0:
    exit: 1
    after: 11
    log: |
      [W1231 05:49:22.733477395 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:49:26.075721777 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      rank 1 step 1 loss 1.0000
      rank 1 step 2 loss 0.5000
      rank 1 step 3 loss 0.3333
      rank 1 step 4 loss 0.2500
      E1231 05:49:27.002000 11337 torch/distributed/elastic/multiprocessing/api.py:1002] failed (exitcode: -6) local_rank: 0 (pid: 11449) of binary: /opt/conda/bin/python3
      Traceback (most recent call last):
      torch.distributed.elastic.multiprocessing.errors.ChildFailedError:
      ======================================================
      train.py FAILED
      ------------------------------------------------------
      Failures:
        <NO_OTHER_FAILURES>
      ------------------------------------------------------
      Root Cause (first observed failure):
      [0]:
        time      : 2026-12-31_05:49:27
        host      : demo-worker-0
        rank      : 1 (local_rank: 0)
        exitcode  : -6 (pid: 11449)  (SIGABRT)
        error_file: <N/A>
        traceback : Signal 6 (SIGABRT) received by PID 11449
      ======================================================
  demo-worker-1:
    exit: 1
    after: 12
    log: |
      [W1231 05:49:22.795200293 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:49:26.194278587 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      rank 2 step 1 loss 1.0000
      rank 2 step 2 loss 0.5000
      rank 2 step 3 loss 0.3333
      rank 2 step 4 loss 0.2500
      [rank2]: Traceback (most recent call last):
      [rank2]:   File "/workspace/train.py", line 33, in <module>
      [rank2]:     main()
      [rank2]:   File "/workspace/train.py", line 28, in main
      [rank2]:     dist.all_reduce(torch.ones(1000))
      [rank2]: RuntimeError: [/__w/pytorch/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:553] Connection closed by peer [127.0.1.11]:33686. This is typically caused by a remote worker crashing. Check the logs of the remote worker before reporting an error. GLHF!
      E1231 05:49:28.029000 11339 torch/distributed/elastic/multiprocessing/api.py:1002] failed (exitcode: 1) local_rank: 0 (pid: 11447) of binary: /opt/conda/bin/python3
      Traceback (most recent call last):
      torch.distributed.elastic.multiprocessing.errors.ChildFailedError:
      ============================================================
      train.py FAILED
      ------------------------------------------------------------
      Failures:
        <NO_OTHER_FAILURES>
      ------------------------------------------------------------
      Root Cause (first observed failure):
      [0]:
        time      : 2026-12-31_05:49:28
        host      : demo-worker-1
        rank      : 2 (local_rank: 0)
        exitcode  : 1 (pid: 11447)
        error_file: <N/A>
        traceback : To enable traceback see: https://pytorch.org/docs/stable/elastic/errors.html
      ============================================================
