wrong-type:
  - {expect: deny, base: tf, set: {Worker.replicas: "2"}, says: "Worker.replicas: must be an integer", fixed: {Worker.replicas: 2}}
  - {expect: deny, base: tf, set: {PS.replicas: false}, says: not false}
  - {expect: deny, base: tf, set: {Worker.replicas: 1099511627776}, says: out of range}
  - {expect: deny, base: tf, set: {Worker.replicas: "${N}"}, says: placeholder}
  - {expect: deny, base: jax, set: {Worker.pod.containers: [null]}, says: "containers[0]: must be an object"}
  - {expect: deny, base: jax, set: {Worker.main.env: [{name: EPOCHS, value: 3}]}, says: put it in quotes, fixed: {Worker.main.env: [{name: EPOCHS, value: "3"}]}}
  - {expect: deny, base: torch-runtime, set: {spec: x}}
  - {expect: quiet, base: jax, set: {Worker.main: {name: jax, image: a, env: null, resources: {limits: {cpu: 0.5}}}}}
  - {expect: quiet, base: tf, old: {PS.replicas: 1099511627776}, set: {PS.replicas: 1099511627776, Worker.replicas: 3}}
  - {expect: deny, base: jax, set: {Worker.main.command: python train.py}, fixed: {Worker.main.command: [python, train.py]}}
  - {expect: deny, base: jax, set: {Worker.main.command: [sh, -ec], Worker.main.args: python a.py}}
  - {expect: deny, base: jax, set: {Worker.main.args: --lr 1}, fixed: {Worker.main.args: [--lr, "1"]}}
  - {expect: deny, base: jax, set: {Worker.main.args: python train.py}}
  - {expect: deny, base: jax, set: {Worker.main.command: cd /w && python train.py}}
  - {expect: deny, base: jax, set: {Worker.main.command: sh -c python train.py}}
  - {expect: deny, base: jax, set: {Worker.main.command: [python, a.py, -c], Worker.main.args: a.yaml -v}, fixed: {Worker.main.command: [python, a.py, -c], Worker.main.args: [a.yaml, -v]}}
misplaced-field:
  - {expect: warn, base: tf, set: {spec.cleanPodPolicy: All}, fixed: {spec.runPolicy.cleanPodPolicy: All}}
  - {expect: warn, base: tf, set: {spec.cleanPodPolicy: All, spec.runPolicy.cleanPodPolicy: Running}}
  - {expect: warn, base: tf, set: {spec.backoffLimit: 0}, says: runPolicy, fixed: {spec.runPolicy.backoffLimit: 0}}
  - {expect: warn, base: pytorch, set: {spec.terminationPolicy: {chief: {replicaName: Master}}}}
  - {expect: warn, base: mpi-v2, set: {spec.cleanPodPolicy: All}, fixed: {spec.runPolicy.cleanPodPolicy: All}}
  - {expect: quiet, base: mpi-v1, set: {spec.cleanPodPolicy: All}}
object-too-large:
  - {expect: deny, base: tf, extraRoles: 998, corrected: {Worker.replicas: 1000}}
  - {expect: quiet, base: tf, extraRoles: 997}
