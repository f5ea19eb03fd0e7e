strip-zero-replicas:
  - {expect: warn, base: tf, set: {PS.replicas: 0}, fixed: {PS: null}, safe: true}
  - {expect: quiet, base: tf}
default-termination-policy:
  - {expect: warn, base: tf, set: {spec.runPolicy: null}, says: 1 PS pod will outlive the job}
  - {expect: warn, base: mpi-v2, set: {spec.runPolicy: null, Worker.main.resources.limits: {nvidia.com/gpu: 4}}, says: holding 8 GPUs}
  - {expect: quiet, base: tf, set: {spec.runPolicy: {cleanPodPolicy: None}}}
  - {expect: quiet, base: tf, set: {spec.runPolicy: null}, config: {termination: {ttlSecondsAfterFinished: 60}}}
  - {expect: quiet, base: tf, set: {spec.runPolicy: null, PS: null}}
