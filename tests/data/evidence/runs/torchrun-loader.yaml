# why: A DataLoader worker of rank 0 raises, under @record.
# state: failing
# culprit: demo-master-0
# mentions: KeyError: 'label'
# logs: real torchrun 2.13.0 (Gloo) on loopback, with paths replaced and libraries' frames cut
base: pytorch
workers: 2
pods:
  demo-master-0:
    exit: 1
    after: 12
    log: |
      [W1231 05:50:32.524805654 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:50:35.869002796 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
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
      [rank0]:   File "/workspace/train.py", line 27, in main
      [rank0]:     if step == 5 and rank == bad: load_batch(step)
      [rank0]:   File "/workspace/train.py", line 19, in load_batch
      [rank0]:     if mode == "loader": next(iter(torch.utils.data.DataLoader(Data(), num_workers=1)))
      [rank0]: KeyError: Caught KeyError in DataLoader worker process 0.
      [rank0]: Original Traceback (most recent call last):
      [rank0]:   File "/workspace/train.py", line 7, in __getitem__
      [rank0]:     def __getitem__(self, i): return {}["label"]
      [rank0]:                                      ~~^^^^^^^^^
      [rank0]: KeyError: 'label'

      E1231 05:50:36.450000 13313 torch/distributed/elastic/multiprocessing/api.py:1002] failed (exitcode: 1) local_rank: 0 (pid: 13541) of binary: /opt/conda/bin/python3
      E1231 05:50:36.451000 13313 torch/distributed/elastic/multiprocessing/errors/error_handler.py:145] no error file defined for parent, to copy child error file (/tmp/torchelastic/none_05mmh9p4/attempt_0/0/error.json)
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
        time      : 2026-12-31_05:50:35
        host      : demo-master-0
        rank      : 0 (local_rank: 0)
        exitcode  : 1 (pid: 13541)
        error_file: /tmp/torchelastic/none_05mmh9p4/attempt_0/0/error.json
        traceback : Traceback (most recent call last):
          File "/workspace/train.py", line 27, in main
            if step == 5 and rank == bad: load_batch(step)
          File "/workspace/train.py", line 19, in load_batch
            if mode == "loader": next(iter(torch.utils.data.DataLoader(Data(), num_workers=1)))
        KeyError: Caught KeyError in DataLoader worker process 0.
        Original Traceback (most recent call last):
          File "/workspace/train.py", line 7, in __getitem__
            def __getitem__(self, i): return {}["label"]
                                             ~~^^^^^^^^^
        KeyError: 'label'


      ============================================================
  demo-worker-0:
    exit: 1
    after: 12
    log: |
      [W1231 05:50:32.587794005 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:50:35.839346907 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      rank 1 step 1 loss 1.0000
      rank 1 step 2 loss 0.5000
      rank 1 step 3 loss 0.3333
      rank 1 step 4 loss 0.2500
      [rank1]: Traceback (most recent call last):
      [rank1]:   File "/workspace/train.py", line 33, in <module>
      [rank1]:     main()
      [rank1]:   File "/workspace/train.py", line 28, in main
      [rank1]:     dist.all_reduce(torch.ones(1000))
      [rank1]: RuntimeError: [/__w/pytorch/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:553] Connection closed by peer [127.0.1.10]:26530. This is typically caused by a remote worker crashing. Check the logs of the remote worker before reporting an error. GLHF!
      E1231 05:50:37.073000 13314 torch/distributed/elastic/multiprocessing/api.py:1002] failed (exitcode: 1) local_rank: 0 (pid: 13540) of binary: /opt/conda/bin/python3
      E1231 05:50:37.074000 13314 torch/distributed/elastic/multiprocessing/errors/error_handler.py:145] no error file defined for parent, to copy child error file (/tmp/torchelastic/none_v1b0sap_/attempt_0/0/error.json)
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
        time      : 2026-12-31_05:50:36
        host      : demo-worker-0
        rank      : 1 (local_rank: 0)
        exitcode  : 1 (pid: 13540)
        error_file: /tmp/torchelastic/none_v1b0sap_/attempt_0/0/error.json
        traceback : Traceback (most recent call last):
          File "/workspace/train.py", line 28, in main
            dist.all_reduce(torch.ones(1000))
        RuntimeError: [/__w/pytorch/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:553] Connection closed by peer [127.0.1.10]:26530. This is typically caused by a remote worker crashing. Check the logs of the remote worker before reporting an error. GLHF!

      ============================================================
  demo-worker-1:
    exit: 1
    after: 12
    log: |
      [W1231 05:50:32.646890980 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:50:35.840663015 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      rank 2 step 1 loss 1.0000
      rank 2 step 2 loss 0.5000
      rank 2 step 3 loss 0.3333
      rank 2 step 4 loss 0.2500
      [rank2]: Traceback (most recent call last):
      [rank2]:   File "/workspace/train.py", line 33, in <module>
      [rank2]:     main()
      [rank2]:   File "/workspace/train.py", line 28, in main
      [rank2]:     dist.all_reduce(torch.ones(1000))
      [rank2]: RuntimeError: [/__w/pytorch/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:553] Connection closed by peer [127.0.1.10]:26530. This is typically caused by a remote worker crashing. Check the logs of the remote worker before reporting an error. GLHF!
      E1231 05:50:37.071000 13317 torch/distributed/elastic/multiprocessing/api.py:1002] failed (exitcode: 1) local_rank: 0 (pid: 13539) of binary: /opt/conda/bin/python3
      E1231 05:50:37.072000 13317 torch/distributed/elastic/multiprocessing/errors/error_handler.py:145] no error file defined for parent, to copy child error file (/tmp/torchelastic/none_zzk968ay/attempt_0/0/error.json)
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
        time      : 2026-12-31_05:50:36
        host      : demo-worker-1
        rank      : 2 (local_rank: 0)
        exitcode  : 1 (pid: 13539)
        error_file: /tmp/torchelastic/none_zzk968ay/attempt_0/0/error.json
        traceback : Traceback (most recent call last):
          File "/workspace/train.py", line 28, in main
            dist.all_reduce(torch.ones(1000))
        RuntimeError: [/__w/pytorch/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:553] Connection closed by peer [127.0.1.10]:26530. This is typically caused by a remote worker crashing. Check the logs of the remote worker before reporting an error. GLHF!

      ============================================================
