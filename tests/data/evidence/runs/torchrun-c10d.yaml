# why: A rank raises, under the c10d rendezvous.
# state: failing
# culprit: demo-worker-0
# mentions: ShardMissing
# logs: real torchrun 2.13.0 (Gloo) on loopback, with paths replaced and libraries' frames cut
base: pytorch
workers: 2
pods:
  demo-master-0:
    exit: 1
    after: 8
    log: |
      [W1231 05:51:05.494565002 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:51:08.851770116 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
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
      [rank0]: RuntimeError: [/__w/pytorch/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:553] Connection closed by peer [127.0.1.11]:33703. This is typically caused by a remote worker crashing. Check the logs of the remote worker before reporting an error. GLHF!
      E1231 05:51:09.148000 14156 torch/distributed/elastic/multiprocessing/api.py:1002] failed (exitcode: 1) local_rank: 0 (pid: 14182) of binary: /opt/conda/bin/python3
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
        time      : 2026-12-31_05:51:09
        host      : demo-master-0
        rank      : 0 (local_rank: 0)
        exitcode  : 1 (pid: 14182)
        error_file: <N/A>
        traceback : To enable traceback see: https://pytorch.org/docs/stable/elastic/errors.html
      ============================================================
  demo-worker-0:
    exit: 1
    after: 8
    log: |
      [W1231 05:51:05.563213898 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:51:08.985092383 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      rank 1 step 1 loss 1.0000
      rank 1 step 2 loss 0.5000
      rank 1 step 3 loss 0.3333
      rank 1 step 4 loss 0.2500
      [rank1]: Traceback (most recent call last):
      [rank1]:   File "/workspace/train.py", line 33, in <module>
      [rank1]:     main()
      [rank1]:   File "/workspace/train.py", line 27, in main
      [rank1]:     if step == 5 and rank == bad: load_batch(step)
      [rank1]:   File "/workspace/train.py", line 10, in load_batch
      [rank1]:     if mode in ("two-procs", "restarts"): raise ShardMissing("part-00042")
      [rank1]: ShardMissing: part-00042
      E1231 05:51:09.048000 14157 torch/distributed/elastic/multiprocessing/api.py:1002] failed (exitcode: 1) local_rank: 0 (pid: 14180) of binary: /opt/conda/bin/python3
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
        time      : 2026-12-31_05:51:09
        host      : demo-worker-0
        rank      : 1 (local_rank: 0)
        exitcode  : 1 (pid: 14180)
        error_file: <N/A>
        traceback : To enable traceback see: https://pytorch.org/docs/stable/elastic/errors.html
      ============================================================
  demo-worker-1:
    exit: 1
    after: 8
    log: |
      [W1231 05:51:05.501765544 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:51:08.888503065 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      rank 2 step 1 loss 1.0000
      rank 2 step 2 loss 0.5000
      rank 2 step 3 loss 0.3333
      rank 2 step 4 loss 0.2500
      [rank2]: Traceback (most recent call last):
      [rank2]:   File "/workspace/train.py", line 33, in <module>
      [rank2]:     main()
      [rank2]:   File "/workspace/train.py", line 28, in main
      [rank2]:     dist.all_reduce(torch.ones(1000))
      [rank2]: RuntimeError: [/__w/pytorch/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:553] Connection closed by peer [127.0.1.11]:32156. This is typically caused by a remote worker crashing. Check the logs of the remote worker before reporting an error. GLHF!
      E1231 05:51:09.235000 14159 torch/distributed/elastic/multiprocessing/api.py:1002] failed (exitcode: 1) local_rank: 0 (pid: 14181) of binary: /opt/conda/bin/python3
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
        time      : 2026-12-31_05:51:09
        host      : demo-worker-1
        rank      : 2 (local_rank: 0)
        exitcode  : 1 (pid: 14181)
        error_file: <N/A>
        traceback : To enable traceback see: https://pytorch.org/docs/stable/elastic/errors.html
      ============================================================
