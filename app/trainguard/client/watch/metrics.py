"""The state of each watch. A source that cannot be used is told here and in the log, and never to a job's author."""

from prometheus_client import Counter, Gauge

STATE = Gauge("trainguard_watch_state", "1 for the state that a watch is in.", ["source", "state"])
OBJECTS = Gauge("trainguard_watch_objects", "Objects of which a record is kept.", ["source"])
VERSION = Gauge("trainguard_watch_resource_version", "The last resourceVersion that a watch has seen.", ["source"])
LISTS = Counter("trainguard_watch_lists", "Complete lists: one at the start, and one after each break.", ["source"])
