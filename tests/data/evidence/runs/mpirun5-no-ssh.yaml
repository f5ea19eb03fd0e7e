# why: The launcher lacks the ssh client.
# state: failing
# culprit: demo-launcher-x7k2p
# mentions: ssh client
# logs: real Open MPI 5.0 on loopback, with paths replaced and libraries' frames cut
base: mpi-v2
workers: 3
pods:
  demo-launcher:
    exit: 250
    after: 5
    log: |
      --------------------------------------------------------------------------
      The value of the MCA parameter "plm_ssh_agent" was set to a path
      that could not be found:

        plm_ssh_agent: ssh-absent

      Please either unset the parameter, or check that the path is correct
      --------------------------------------------------------------------------
      --------------------------------------------------------------------------
      No available launching agents were found.

      This is an unusual error; it means that PRTE was unable to find
      any mechanism to launch proceses, and therefore is unable to start the
      process(es) required by your application.
      --------------------------------------------------------------------------
