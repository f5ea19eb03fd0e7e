host-network-dns:
  - expect: warn
    base: jax
    set: {Worker.pod.hostNetwork: true}
    fixed: {Worker.pod.hostNetwork: true, Worker.pod.dnsPolicy: ClusterFirstWithHostNet}
  - {expect: warn, base: trainjob, runtimeSet: {node.pod.hostNetwork: true}}
  - {expect: quiet, base: jax, set: {Worker.pod.hostNetwork: true, Worker.replicas: 1}}
  - {expect: quiet, base: jax, set: {Worker.pod.hostNetwork: true, Worker.pod.dnsPolicy: ClusterFirstWithHostNet}}
  - {expect: quiet, base: mpi-v2, set: {Worker.pod.hostNetwork: true}}
istio-opt-out-on-job:
  - expect: warn
    base: jax
    set: {metadata.annotations: {sidecar.istio.io/inject: "false"}}
    fixed: {Worker.template.metadata.labels: {sidecar.istio.io/inject: "false"}}
  - {expect: warn, base: trainjob, set: {metadata.labels: &opt-out {sidecar.istio.io/inject: "false"}}}
  - {expect: quiet, base: jax, set: {metadata.annotations: *opt-out, Worker.template.metadata.labels: *opt-out}}
name-invalid:
  - {expect: deny, base: pytorch, set: {metadata.name: llama3.2}}
  - {expect: deny, base: trainjob, set: {metadata.name: 7b}}
  - {expect: deny, base: mpi-v2, set: {metadata: {generateName: 7b-}}}
  - {expect: quiet, base: mpi-v1, set: {metadata.name: 7b.1}}
  - {expect: quiet, base: jax, set: {metadata: {generateName: sweep-}}}
  - {expect: quiet, base: legacy, set: {metadata.name: a-name-whose-only-dot-comes-after-the-first-forty.characters}}
  - {expect: deny, base: jobset, set: {metadata.name: 1st}}
name-too-long:
  - {expect: deny, base: jax, set: {metadata.name: &54 a23456789-123456789-123456789-123456789-123456789-1234, Worker.replicas: 11}}
  - {expect: deny, base: jax, set: {metadata: {generateName: a23456789-123456789-123456789-123456789-123456789-}}}
  - {expect: deny, base: mpi-v2, set: {metadata.name: *54, Worker.replicas: 11}, says: by 1 character}
  - {expect: deny, base: trainjob, set: {metadata.name: a23456789-123456789-123456789-1234}, says: dataset-initializer}
  - {expect: quiet, base: jax, set: {metadata.name: *54, Worker.replicas: 10}}
  - {expect: quiet, base: mpi-v1, set: {metadata.name: *54, Worker.replicas: 1000}}
  - {expect: quiet, base: trainjob, set: {metadata.name: a23456789-123456789-123456789-123}}
  - expect: quiet
    base: trainjob
    set: {metadata.name: a23456789-123456789-123456789-1234}
    runtimeSet: {dataset-initializer.template.spec.completionMode: NonIndexed}
required-container:
  - {expect: deny, base: torch-runtime, set: {node.main.name: train}, fixed: {}, safe: true}
  - {expect: deny, base: torch-runtime, set: {node.pod.containers: []}, says: '"node" (found none)'}
  - {expect: deny, base: mpi-runtime, set: {node.pod.containers: []}}
  - {expect: deny, base: mx, set: {Server.main.name: server}, says: mxnet, fixed: {}, safe: true}
  - {expect: deny, base: mpi-v2, set: {Worker.template: null}}
  - {expect: deny, base: legacy, set: {2.template: null}}
  - {expect: quiet, base: first-legacy, set: {2.template: null}}
  - {expect: quiet, base: mpi-runtime, set: {node.main.name: sshd}}
  - {expect: deny, base: tf, old: {Worker.main.name: main}, set: {Worker.template: null}}
  - {expect: deny, base: torch-runtime, old: {node.main.name: train}, set: {node.pod.containers: []}}
  - {expect: quiet, base: tf, old: {Worker.main.name: main}, set: {Worker.main.name: other}}
  - {expect: deny, base: tf, set: {Worker.pod.containers: [{name: a, image: a}, {name: b, image: b}]}}
  - {expect: deny, base: jobset, set: {workers.pod.containers: []}}
  - {expect: deny, base: jax, set: {Worker.main.name: train, Worker.template.metadata.annotations: {container.apparmor.security.beta.kubernetes.io/train: unconfined}}}
  - {expect: deny, base: jax, set: {Worker.main.name: train, Worker.template.metadata.annotations: {kubectl.kubernetes.io/default-container: train}}}
  - {expect: deny, base: jax, set: {Worker.main.name: train, Worker.main.env: [{name: A, valueFrom: {resourceFieldRef: {containerName: train, resource: limits.cpu}}}]}}
  - {expect: deny, base: torch-runtime, set: {node.main.name: train, node.template.spec.podFailurePolicy.rules: [{action: FailJob, onExitCodes: {containerName: train, operator: In, values: [1]}}]}}
