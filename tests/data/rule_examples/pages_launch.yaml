# The example that a rule's page shows, with the fix that its author would make. A rule that has none here shows its
# first example that fires.
nproc-invalid:
  - {expect: deny, base: pytorch, set: {spec.nprocPerNode: gpus}, corrected: {spec.nprocPerNode: gpu}}
nproc-twice:
  - {expect: deny, base: pytorch, set: {spec.nprocPerNode: "2", spec.elasticPolicy: {nProcPerNode: 4}}, corrected: {spec.nprocPerNode: "2", spec.elasticPolicy: {}}}
nproc-above-gpus:
  - expect: warn
    base: trainjob
    set: {spec.trainer.numProcPerNode: 8, spec.trainer.resourcesPerNode: &four {limits: {nvidia.com/gpu: 4}}}
    corrected: {spec.trainer.numProcPerNode: 4, spec.trainer.resourcesPerNode: *four}
gpus-without-launcher:
  - expect: warn
    base: pytorch
    set: {Worker: null, Master.main.command: [python, train.py], Master.main.resources: *four}
    corrected: {Worker: null, Master.main.command: [torchrun, train.py], Master.main.resources: *four}
mpi-np-above-slots:
  - {expect: warn, base: mpi-v2, set: {Launcher.main.command: [mpirun, -np, "8", ./train], spec.slotsPerWorker: 1}, corrected: {Launcher.main.command: [mpirun, -np, "8", ./train], spec.slotsPerWorker: 4}}
elastic-range:
  - {expect: deny, base: pytorch, set: {spec.elasticPolicy: {minReplicas: 4, maxReplicas: 2}}, corrected: {spec.elasticPolicy: {minReplicas: 2, maxReplicas: 4}}}
elastic-too-few-pods:
  - {expect: warn, base: pytorch, set: {spec.elasticPolicy: {minReplicas: 4, maxReplicas: 8}}, corrected: {spec.elasticPolicy: {minReplicas: 2, maxReplicas: 8}}}
