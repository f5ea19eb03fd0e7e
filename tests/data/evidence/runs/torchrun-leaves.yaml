# why: Rank 2 exits with 0 before the last steps.
# state: failing
# culprit: demo-worker-1
# mentions: code 0
# logs: real torchrun 2.13.0 (Gloo) on loopback, with paths replaced and libraries' frames cut
base: pytorch
workers: 2
pods:
  demo-master-0:
    exit: 1
    after: 8
    log: |
      [W1231 05:50:18.534895292 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:50:21.910632576 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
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
      [rank0]: RuntimeError: [/__w/pytorch/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:553] Connection closed by peer [127.0.1.12]:58797. This is typically caused by a remote worker crashing. Check the logs of the remote worker before reporting an error. GLHF!
      E1231 05:50:22.630000 12821 torch/distributed/elastic/multiprocessing/api.py:1002] failed (exitcode: 1) local_rank: 0 (pid: 12879) of binary: /opt/conda/bin/python3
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
        time      : 2026-12-31_05:50:22
        host      : demo-master-0
        rank      : 0 (local_rank: 0)
        exitcode  : 1 (pid: 12879)
        error_file: <N/A>
        traceback : To enable traceback see: https://pytorch.org/docs/stable/elastic/errors.html
      ============================================================
  demo-worker-0:
    exit: 1
    after: 8
    log: |
      [W1231 05:50:17.122836768 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:50:21.998892825 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      rank 1 step 1 loss 1.0000
      rank 1 step 2 loss 0.5000
      rank 1 step 3 loss 0.3333
      rank 1 step 4 loss 0.2500
      [rank1]: Traceback (most recent call last):
      [rank1]:   File "/workspace/train.py", line 33, in <module>
      [rank1]:     main()
      [rank1]:   File "/workspace/train.py", line 28, in main
      [rank1]:     dist.all_reduce(torch.ones(1000))
      [rank1]: RuntimeError: [/__w/pytorch/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:553] Connection closed by peer [127.0.1.12]:56228. This is typically caused by a remote worker crashing. Check the logs of the remote worker before reporting an error. GLHF!
      E1231 05:50:22.629000 12822 torch/distributed/elastic/multiprocessing/api.py:1002] failed (exitcode: 1) local_rank: 0 (pid: 12878) of binary: /opt/conda/bin/python3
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
        time      : 2026-12-31_05:50:22
        host      : demo-worker-0
        rank      : 1 (local_rank: 0)
        exitcode  : 1 (pid: 12878)
        error_file: <N/A>
        traceback : To enable traceback see: https://pytorch.org/docs/stable/elastic/errors.html
      ============================================================
  demo-worker-1:
    exit: 0
    after: 11
    log: |
      [W1231 05:50:17.268428952 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:50:21.710905281 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      rank 2 step 1 loss 1.0000
      rank 2 step 2 loss 0.5000
      rank 2 step 3 loss 0.3333
      rank 2 step 4 loss 0.2500
      [W1231 05:50:22.061919742 TCPStore.cpp:138] [c10d] recvValueWithTimeout failed on SocketImpl(fd=4, addr=[1000:0:3000:0:7020:4d7f:fd7f:0]:32589, remote=[2089:3633:de55:0:3baf:3733:de55:0]:13108): Failed to recv, got 0 bytes. Connection was likely closed. Did the remote server shutdown or crash?
      Exception raised from recvBytes at /__w/pytorch/pytorch/torch/csrc/distributed/c10d/Utils.hpp:787 (most recent call first):
      frame #0: c10::Error::Error(c10::SourceLocation, std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >) + 0x9d (0x7f8152b79b8d in /opt/conda/lib/python3.11/site-packages/torch/lib/libc10.so)
      <omitting python frames>

      E1231 05:50:22.741000 12823 torch/distributed/elastic/agent/server/api.py:1008] Error waiting on exit barrier. Elapsed: 0.4157843589782715 seconds
      E1231 05:50:22.741000 12823 torch/distributed/elastic/agent/server/api.py:1008] Traceback (most recent call last):
      E1231 05:50:22.741000 12823 torch/distributed/elastic/agent/server/api.py:1008]   File "/opt/conda/lib/python3.11/site-packages/torch/distributed/elastic/agent/server/api.py", line 994, in _exit_barrier
      E1231 05:50:22.741000 12823 torch/distributed/elastic/agent/server/api.py:1008]     store_util.barrier(
      E1231 05:50:22.741000 12823 torch/distributed/elastic/agent/server/api.py:1008]   File "/opt/conda/lib/python3.11/site-packages/torch/distributed/elastic/utils/store.py", line 201, in barrier
      E1231 05:50:22.741000 12823 torch/distributed/elastic/agent/server/api.py:1008]     store.wait([last_member_key])
      E1231 05:50:22.741000 12823 torch/distributed/elastic/agent/server/api.py:1008] torch.distributed.DistNetworkError: Failed to recv, got 0 bytes. Connection was likely closed. Did the remote server shutdown or crash?
