strip-zero-replicas:
  - {expect: warn, base: tf, set: {PS.replicas: 0}, fixed: {PS: null}}
  - {expect: quiet, base: tf}
default-termination-policy:
  - {expect: warn, base: tf, set: {Chief: null}, corrected: {Chief: null, spec.successPolicy: AllWorkers}, says: PS runs on}
  - {expect: quiet, base: tf, set: {Chief: null, Worker.replicas: 1}}
