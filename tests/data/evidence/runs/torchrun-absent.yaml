# why: The third pod never comes.
# state: waiting
# culprit: none
# mentions: not yet created
# logs: real torchrun 2.13.0 (Gloo) on loopback, with paths replaced and libraries' frames cut
base: pytorch
workers: 2
pods:
  demo-master-0:
    exit: 1
    after: 23
    log: |
      [W1231 05:50:39.332095254 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      Traceback (most recent call last):
      torch.distributed.DistStoreError: Timed out after 21 seconds waiting for clients. 2/3 clients joined.
  demo-worker-0:
    exit: 1
    after: 22
    log: |
      [W1231 05:50:40.420829232 socket.cpp:207] [c10d] The hostname of the client socket cannot be retrieved. err=-3
      [W1231 05:51:00.440048165 socket.cpp:469] [c10d] waitForInput: poll for socket SocketImpl(fd=3, addr=[::70cd:3e10:3a56:0]:61526, remote=[fdff:ffff:3a56:0:ab1f:4610:3a56:0]:4162) returned 0, likely a timeout
      [W1231 05:51:00.440284498 socket.cpp:494] [c10d] waitForInput: socket SocketImpl(fd=3, addr=[::70cd:3e10:3a56:0]:61526, remote=[fdff:ffff:3a56:0:ab1f:4610:3a56:0]:4162) timed out after 20000ms
      Traceback (most recent call last):
      torch.distributed.DistStoreError: wait timeout after 20000ms, keys: /none/torchelastic/assigned_ranks/1
  demo-worker-1: null
