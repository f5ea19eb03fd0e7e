# why: No worker runs sshd.
# state: failing
# culprit: demo-launcher-x7k2p
# mentions: sshd
# logs: real Open MPI 5.0 on loopback, with paths replaced and libraries' frames cut
base: mpi-v2
workers: 3
pods:
  demo-launcher:
    exit: 255
    after: 5
    log: |
      ssh: connect to host demo-worker-1 port 22: Connection refused
      ssh: connect to host demo-worker-2 port 22: Connection refused
      ssh: connect to host demo-worker-0 port 22: Connection refused
      ------------------------------------------------------------
      A daemon failed to report back after being spawned. This could
      be due to several factors, including inability to find the
      daemon executable, or the executable was unable to find its
      required supporting libraries. In some cases, the daemon was
      able to execute, but was unable to complete a TCP connection
      back to prterun:

        Local host:    demo-launcher
        Remote host:   demo-worker-1
        Daemon exit status: 255

      This may also be caused by a firewall on the remote host. Please
      check that any firewall (e.g., iptables) has been disabled and
      try again.
      ------------------------------------------------------------
      ------------------------------------------------------------
      A daemon failed to report back after being spawned. This could
      be due to several factors, including inability to find the
      daemon executable, or the executable was unable to find its
      required supporting libraries. In some cases, the daemon was
      able to execute, but was unable to complete a TCP connection
      back to prterun:

        Local host:    demo-launcher
        Remote host:   demo-worker-2
        Daemon exit status: 255

      This may also be caused by a firewall on the remote host. Please
      check that any firewall (e.g., iptables) has been disabled and
      try again.
      ------------------------------------------------------------
      ------------------------------------------------------------
      A daemon failed to report back after being spawned. This could
      be due to several factors, including inability to find the
      daemon executable, or the executable was unable to find its
      required supporting libraries. In some cases, the daemon was
      able to execute, but was unable to complete a TCP connection
      back to prterun:

        Local host:    demo-launcher
        Remote host:   demo-worker-0
        Daemon exit status: 255

      This may also be caused by a firewall on the remote host. Please
      check that any firewall (e.g., iptables) has been disabled and
      try again.
      ------------------------------------------------------------
