# why: The launcher lacks the ssh client.
# state: failing
# culprit: demo-launcher-x7k2p
# mentions: ssh client
# logs: real Open MPI 4.1 on loopback, with paths replaced and libraries' frames cut
base: mpi-v2
workers: 3
pods:
  demo-launcher:
    exit: 243
    after: 5
    log: |
      --------------------------------------------------------------------------
      The value of the MCA parameter "plm_rsh_agent" was set to a path
      that could not be found:

        plm_rsh_agent: ssh-absent

      Please either unset the parameter, or check that the path is correct
      --------------------------------------------------------------------------
      [demo-launcher:11273] [[INVALID],INVALID] FORCE-TERMINATE AT Not found:-13 - error plm_rsh_component.c(335)
