"""The rehearsal's Prometheus metrics."""

from prometheus_client import Counter, Gauge

HAS_RIGHT = Gauge("trainguard_rehearsal_right", "1 if the server may create pods.")
IS_GUARDED = Gauge("trainguard_rehearsal_guarded", "1 if a policy was last seen to keep that right to dry runs.")
REHEARSALS = Counter("trainguard_rehearsals", "Pods rehearsed.", ["outcome"])
