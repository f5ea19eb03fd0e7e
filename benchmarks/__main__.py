import sys
import tempfile
from pathlib import Path

from benchmarks import api_server, commands, growth, kueue, launches, load, nodes, peaks, sizes, stress, why

SECTIONS = {
    "routes": load.routes,
    "baseline": load.against_baseline,
    "memory": api_server.memory,
    "peaks": peaks.peaks,
    "creates": api_server.creates,
    "nodes": nodes.large_cluster,
    "rehearsals": nodes.rehearsed_reviews,
    "kueue": kueue.queue_rules,
    "reviews": growth.reviews,
    "growth": growth.inputs,
    "stress": stress.stress,
    "launches": launches.launch_rules,
    "limits": sizes.limits,
    "check": commands.check,
    "why": why.why,
}

chosen = sys.argv[1:] or list(SECTIONS)
if unknown := [name for name in chosen if name not in SECTIONS]:
    sys.exit(f"there is no section {unknown[0]}; choose from {', '.join(SECTIONS)}")
for name in chosen:
    with tempfile.TemporaryDirectory() as folder:
        header, *rows = SECTIONS[name](Path(folder))
    print(f"\n{name}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
