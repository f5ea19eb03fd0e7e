"""The only two changes that Trainguard makes. Each further one would fight `kubectl apply`."""

from trainguard.mutations.termination_policy import DEFAULT_TERMINATION_POLICY
from trainguard.mutations.zero_replicas import STRIP_ZERO_REPLICAS

# In this order, because removing a role can change what ends the job.
MUTATIONS = (STRIP_ZERO_REPLICAS, DEFAULT_TERMINATION_POLICY)
