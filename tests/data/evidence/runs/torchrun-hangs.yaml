# why: Rank 1 sleeps before a collective.
# state: failing
# culprit: demo-worker-0
# mentions: hung
# logs: real torchrun 2.13.0 (Gloo) on loopback, with paths replaced and libraries' frames cut
base: pytorch
workers: 2
pods:
  demo-master-0:
    exit: 1
    after: 37
    log: |
      [W1231 05:49:36.447273055 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:49:39.295182915 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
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
      [rank0]: RuntimeError: [/__w/pytorch/pytorch/third_party/gloo/gloo/transport/tcp/unbound_buffer.cc:78] Timed out waiting 25000ms for recv operation to complete
      E1231 05:50:05.773000 11646 torch/distributed/elastic/multiprocessing/api.py:1002] failed (exitcode: 1) local_rank: 0 (pid: 11674) of binary: /opt/conda/bin/python3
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
        time      : 2026-12-31_05:50:05
        host      : demo-master-0
        rank      : 0 (local_rank: 0)
        exitcode  : 1 (pid: 11674)
        error_file: <N/A>
        traceback : To enable traceback see: https://pytorch.org/docs/stable/elastic/errors.html
      ============================================================
  demo-worker-0:
    log: |
      [W1231 05:49:36.392524444 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:49:39.125563576 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      rank 1 step 1 loss 1.0000
      rank 1 step 2 loss 0.5000
      rank 1 step 3 loss 0.3333
      rank 1 step 4 loss 0.2500
  demo-worker-1:
    exit: 1
    after: 37
    log: |
      [W1231 05:49:36.409999081 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:49:39.122654461 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      rank 2 step 1 loss 1.0000
      rank 2 step 2 loss 0.5000
      rank 2 step 3 loss 0.3333
      rank 2 step 4 loss 0.2500
      [rank2]: Traceback (most recent call last):
      [rank2]:   File "/workspace/train.py", line 33, in <module>
      [rank2]:     main()
      [rank2]:   File "/workspace/train.py", line 28, in main
      [rank2]:     dist.all_reduce(torch.ones(1000))
      [rank2]: RuntimeError: [/__w/pytorch/pytorch/third_party/gloo/gloo/transport/tcp/unbound_buffer.cc:129] Timed out waiting 25000ms for send operation to complete
      E1231 05:50:05.671000 11648 torch/distributed/elastic/multiprocessing/api.py:1002] failed (exitcode: 1) local_rank: 0 (pid: 11673) of binary: /opt/conda/bin/python3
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
        time      : 2026-12-31_05:50:05
        host      : demo-worker-1
        rank      : 2 (local_rank: 0)
        exitcode  : 1 (pid: 11673)
        error_file: <N/A>
        traceback : To enable traceback see: https://pytorch.org/docs/stable/elastic/errors.html
      ============================================================
