# why: Each pod has two ranks, and rank 3 raises an exception of its own class.
# state: failing
# culprit: demo-worker-0
# mentions: ShardMissing
# logs: real torchrun 2.13.0 (Gloo) on loopback, with paths replaced and libraries' frames cut
base: pytorch
workers: 2
pods:
  demo-master-0:
    exit: 1
    after: 16
    log: |
      [W1231 05:47:55.699782258 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:48:01.163382543 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:48:01.197326262 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      rank 0 step 1 loss 1.0000
      ERROR:root:no cache, going on without it
      Traceback (most recent call last):
        File "/workspace/train.py", line 25, in main
          try: open("/data/cache.idx")
      FileNotFoundError: [Errno 2] No such file or directory: '/data/cache.idx'
      rank 1 step 1 loss 1.0000
      rank 0 step 2 loss 0.5000
      rank 1 step 2 loss 0.5000
      rank 1 step 3 loss 0.3333
      rank 0 step 3 loss 0.3333
      rank 0 step 4 loss 0.2500
      rank 1 step 4 loss 0.2500
      [rank1]: Traceback (most recent call last):
      [rank1]:   File "/workspace/train.py", line 33, in <module>
      [rank1]:     main()
      [rank1]:   File "/workspace/train.py", line 28, in main
      [rank1]:     dist.all_reduce(torch.ones(1000))
      [rank1]: RuntimeError: [/__w/pytorch/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:553] Connection closed by peer [127.0.1.11]:16293. This is typically caused by a remote worker crashing. Check the logs of the remote worker before reporting an error. GLHF!
      [rank0]: Traceback (most recent call last):
      [rank0]:   File "/workspace/train.py", line 33, in <module>
      [rank0]:     main()
      [rank0]:   File "/workspace/train.py", line 28, in main
      [rank0]:     dist.all_reduce(torch.ones(1000))
      [rank0]: RuntimeError: [/__w/pytorch/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:553] Connection closed by peer [127.0.1.10]:25498. This is typically caused by a remote worker crashing. Check the logs of the remote worker before reporting an error. GLHF!
      W1231 05:48:04.165000 9736 torch/distributed/elastic/multiprocessing/api.py:1028] Sending process 10033 closing signal SIGTERM
      E1231 05:48:04.213000 9736 torch/distributed/elastic/multiprocessing/api.py:1002] failed (exitcode: 1) local_rank: 1 (pid: 10036) of binary: /opt/conda/bin/python3
      Traceback (most recent call last):
      torch.distributed.elastic.multiprocessing.errors.ChildFailedError:
      ============================================================
      train.py FAILED
      ------------------------------------------------------------
      Failures:
      [1]:
        time      : 2026-12-31_05:48:04
        host      : demo-master-0
        rank      : 0 (local_rank: 0)
        exitcode  : -15 (pid: 10033)  (SIGTERM)
        error_file: <N/A>
        traceback : Signal 15 (SIGTERM) received by PID 10033
      ------------------------------------------------------------
      Root Cause (first observed failure):
      [0]:
        time      : 2026-12-31_05:48:04
        host      : demo-master-0
        rank      : 1 (local_rank: 1)
        exitcode  : 1 (pid: 10036)
        error_file: <N/A>
        traceback : To enable traceback see: https://pytorch.org/docs/stable/elastic/errors.html
      ============================================================
  demo-worker-0:
    exit: 1
    after: 16
    log: |
      [W1231 05:47:55.760256806 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:48:01.924411872 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:48:01.927602414 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      rank 2 step 1 loss 1.0000
      rank 3 step 1 loss 1.0000
      rank 2 step 2 loss 0.5000
      rank 3 step 2 loss 0.5000
      rank 2 step 3 loss 0.3333
      rank 3 step 3 loss 0.3333
      rank 3 step 4 loss 0.2500
      [rank3]: Traceback (most recent call last):
      [rank3]:   File "/workspace/train.py", line 33, in <module>
      [rank3]:     main()
      [rank3]:   File "/workspace/train.py", line 27, in main
      [rank3]:     if step == 5 and rank == bad: load_batch(step)
      [rank3]:   File "/workspace/train.py", line 10, in load_batch
      [rank3]:     if mode in ("two-procs", "restarts"): raise ShardMissing("part-00042")
      [rank3]: ShardMissing: part-00042
      rank 2 step 4 loss 0.2500
      [rank2]: Traceback (most recent call last):
      [rank2]:   File "/workspace/train.py", line 33, in <module>
      [rank2]:     main()
      [rank2]:   File "/workspace/train.py", line 28, in main
      [rank2]:     dist.all_reduce(torch.ones(1000))
      [rank2]: RuntimeError: [/__w/pytorch/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:553] Connection closed by peer [127.0.1.11]:37789. This is typically caused by a remote worker crashing. Check the logs of the remote worker before reporting an error. GLHF!
      W1231 05:48:02.893000 9737 torch/distributed/elastic/multiprocessing/api.py:1028] Sending process 10032 closing signal SIGTERM
      E1231 05:48:02.944000 9737 torch/distributed/elastic/multiprocessing/api.py:1002] failed (exitcode: 1) local_rank: 1 (pid: 10035) of binary: /opt/conda/bin/python3
      Traceback (most recent call last):
      torch.distributed.elastic.multiprocessing.errors.ChildFailedError:
      ============================================================
      train.py FAILED
      ------------------------------------------------------------
      Failures:
      [1]:
        time      : 2026-12-31_05:48:02
        host      : demo-worker-0
        rank      : 2 (local_rank: 0)
        exitcode  : -15 (pid: 10032)  (SIGTERM)
        error_file: <N/A>
        traceback : Signal 15 (SIGTERM) received by PID 10032
      ------------------------------------------------------------
      Root Cause (first observed failure):
      [0]:
        time      : 2026-12-31_05:48:02
        host      : demo-worker-0
        rank      : 3 (local_rank: 1)
        exitcode  : 1 (pid: 10035)
        error_file: <N/A>
        traceback : To enable traceback see: https://pytorch.org/docs/stable/elastic/errors.html
      ============================================================
  demo-worker-1:
    exit: 1
    after: 16
    log: |
      [W1231 05:47:55.657426675 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:48:01.172656323 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:48:01.212639176 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      rank 4 step 1 loss 1.0000
      rank 5 step 1 loss 1.0000
      rank 5 step 2 loss 0.5000
      rank 4 step 2 loss 0.5000
      rank 5 step 3 loss 0.3333
      rank 4 step 3 loss 0.3333
      rank 5 step 4 loss 0.2500
      rank 4 step 4 loss 0.2500
      [rank4]: Traceback (most recent call last):
      [rank4]:   File "/workspace/train.py", line 33, in <module>
      [rank4]:     main()
      [rank4]:   File "/workspace/train.py", line 28, in main
      [rank4]:     dist.all_reduce(torch.ones(1000))
      [rank4]: RuntimeError: [/__w/pytorch/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:553] Connection closed by peer [127.0.1.11]:55720. This is typically caused by a remote worker crashing. Check the logs of the remote worker before reporting an error. GLHF!
      [rank5]: Traceback (most recent call last):
      [rank5]:   File "/workspace/train.py", line 33, in <module>
      [rank5]:     main()
      [rank5]:   File "/workspace/train.py", line 28, in main
      [rank5]:     dist.all_reduce(torch.ones(1000))
      [rank5]: RuntimeError: [/__w/pytorch/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:553] Connection closed by peer [127.0.1.12]:21921. This is typically caused by a remote worker crashing. Check the logs of the remote worker before reporting an error. GLHF!
      W1231 05:48:03.724000 9738 torch/distributed/elastic/multiprocessing/api.py:1028] Sending process 10037 closing signal SIGTERM
      E1231 05:48:03.801000 9738 torch/distributed/elastic/multiprocessing/api.py:1002] failed (exitcode: 1) local_rank: 0 (pid: 10034) of binary: /opt/conda/bin/python3
      Traceback (most recent call last):
      torch.distributed.elastic.multiprocessing.errors.ChildFailedError:
      ============================================================
      train.py FAILED
      ------------------------------------------------------------
      Failures:
      [1]:
        time      : 2026-12-31_05:48:03
        host      : demo-worker-1
        rank      : 5 (local_rank: 1)
        exitcode  : -15 (pid: 10037)  (SIGTERM)
        error_file: <N/A>
        traceback : Signal 15 (SIGTERM) received by PID 10037
      ------------------------------------------------------------
      Root Cause (first observed failure):
      [0]:
        time      : 2026-12-31_05:48:03
        host      : demo-worker-1
        rank      : 4 (local_rank: 0)
        exitcode  : 1 (pid: 10034)
        error_file: <N/A>
        traceback : To enable traceback see: https://pytorch.org/docs/stable/elastic/errors.html
      ============================================================
