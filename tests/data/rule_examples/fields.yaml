field-misspelt:
  - {expect: deny, base: jax, set: {Worker.main.comand: [train]}, says: 'did you mean "command"?', fixed: {Worker.main.command: [train]}}
  - {expect: deny, base: jax, set: {Worker.main.image_pull_policy: Never}, fixed: {Worker.main.imagePullPolicy: Never}}
  - {expect: deny, base: tf, set: {metadata.lables: {team: a}}, fixed: {metadata.labels: {team: a}}}
  - {expect: deny, base: legacy, set: {metadata.Namespace: a}, fixed: {metadata.namespace: a}}
  - {expect: deny, base: trainjob, set: {spec.trainer.numProcsPerNode: 2}, fixed: {spec.trainer.numProcPerNode: 2}}
  - {expect: deny, base: jax, set: {Worker.replica: 3}, says: also set}
  - {expect: deny, base: jax, set: {Worker.main.port: 80}, says: '"ports"'}
  - {expect: deny, base: jax, set: {Worker.main.arg: [a], Worker.main.Args: [b]}}
  - {expect: deny, base: pytorch, set: {spec.elasticPolicy: {mixReplicas: 1}}, says: '"maxReplicas" or "minReplicas"'}
  - {expect: deny, base: pytorch, set: {spec.elasticPolicy: {minRestarts: 1}}, says: maxRestarts}
  - {expect: quiet, base: jax, set: {Worker.main.command: [train]}}
  - {expect: quiet, base: jax, set: {Worker.pod.hostnameOverride: a}}
  - {expect: quiet, base: jax, set: {Worker.pod.nodeSelector: {nodeNmae: a}}}
  - {expect: quiet, base: legacy, set: {spec.replicaSpec: []}}
field-wrong-level:
  - {expect: deny, base: jax, set: {Worker.main.nodeSelector: {pool: a}}, says: move it up into template.spec, fixed: {Worker.pod.nodeSelector: {pool: a}}}
  - {expect: deny, base: tf, set: {spec.backoffLimit: 0}, says: move it under runPolicy, fixed: {spec.runPolicy.backoffLimit: 0}}
  - {expect: deny, base: jax, set: {Worker.pod.args: [a]}, says: "containers[0]", fixed: {Worker.main.args: [a]}}
  - {expect: deny, base: jax, set: {Worker.main.limits: {cpu: 1}}, fixed: {Worker.main.resources.limits: {cpu: 1}}}
  - {expect: deny, base: jax, set: {Worker.runPolicy: {suspend: true}}, fixed: {spec.runPolicy: {suspend: true}}}
  - {expect: deny, base: jax, set: {spec.jaxReplicaSpecs.runPolicy: {suspend: true}}, fixed: {spec.runPolicy: {suspend: true}}}
  - expect: deny
    base: jax
    set: {Worker.main.resources: {limits: {cpu: 2, requests: {cpu: 1}}}}
    fixed: {Worker.main.resources: {limits: {cpu: 2}, requests: {cpu: 1}}}
  - {expect: deny, base: jax, set: {Worker.main.resources: {nvidia.com/gpu: 1}}, says: under limits or under requests}
  - {expect: deny, base: tf, set: {spec.restartPolicy: Never}, says: into an entry of tfReplicaSpecs}
  - {expect: deny, base: jax, set: {Worker.template.replicas: 3}, says: already has one}
  - {expect: deny, base: jax, set: {Worker.pod.volumes: [{name: a, secret: {name: b}}]}, says: 'did you mean "secretName"?'}
  - expect: deny
    base: jax
    set: {spec.jaxReplicaSpecs.restartPolicy: Never}
    fixed: {Worker.restartPolicy: Never}
  - {expect: quiet, base: mpi-v1, set: {spec.cleanPodPolicy: All}}
  - {expect: quiet, base: jax, set: {metadata.labels: {name: a, annotations: b}}}
field-unknown:
  - {expect: warn, base: jax, set: {Worker.main.gpus: 2}, says: no supported release, corrected: {Worker.main.resources.limits: {nvidia.com/gpu: 2}}}
  - {expect: warn, base: jax, set: {Worker.main.environment: []}, says: 'did you mean "env"?'}
  - {expect: warn, base: jax, set: {Worker.nodeSelector: {pool: a}}, says: under template.spec}
  - {expect: warn, base: jax, set: {Worker.template.metadata.generateName: a}, says: "template's metadata"}
  - {expect: warn, base: trainjob, set: {spec.trainer.resources: {limits: {cpu: 1}}}, says: '"resourcesPerNode"?'}
  - {expect: warn, base: trainjob, set: {spec.trainer: {replicas: 2}}, says: '"numNodes"?'}
  - {expect: quiet, base: jax, set: {status: {newField: 3}, metadata.resourceVersion: "7"}}
  - {expect: quiet, base: trainjob, set: {spec.podSpecOverrides: [], spec.podTemplateOverrides: [], spec.runtimePatches: []}}
  - {expect: quiet, base: tf, set: {spec.terminationPolicy: {}}}
  - {expect: quiet, base: legacy, set: {spec.tensorboard: {logDir: /logs}}}
field-missing:
  - {expect: deny, base: jax, set: {Worker.main.readinessProbe: {tcpSocket: {}}}, says: "tcpSocket.port: is required", corrected: {Worker.main.readinessProbe: {tcpSocket: {port: 80}}}}
  - {expect: deny, base: torch-runtime, set: {spec.template.spec.successPolicy: {targetReplicatedJobs: [node]}}}
  - {expect: quiet, base: jobset, set: {spec.failurePolicy.rules: [{action: FailJobSet}]}}
  - {expect: deny, base: jax, set: {Worker.main.readinessProbe: {tcpSocket: {port: null}}}}
  - {expect: quiet, base: jax, set: {Worker.main.readinessProbe: {tcpSocket: {port: 80}}}}
  - {expect: quiet, base: jax, set: {Worker.main.readinessProbe: {tcpSocket: {prot: 80}}}}
field-wrong-type:
  - {expect: deny, base: jax, set: {Worker.main.resources.limits.cpu: 0.5}, says: write 500m, fixed: {Worker.main.resources.limits.cpu: 500m}}
  - {expect: deny, base: jax, set: {Worker.main.resources.limits.memory: 1.5}, says: add a unit}
  - {expect: quiet, base: jax, set: {Worker.main.resources.limits.cpu: 0.5, metadata.labels: {kueue.x-k8s.io/queue-name: a}}}
  - {expect: deny, base: jax, set: {Worker.pod.priority: 0.5, metadata.labels: {kueue.x-k8s.io/queue-name: a}}}
  - {expect: deny, base: jax, set: {Worker.pod.subdomain: 100}, says: quotes, fixed: {Worker.pod.subdomain: "100"}}
  - {expect: deny, base: jax, set: {Worker.main.tty: "false"}, fixed: {Worker.main.tty: false}}
  - {expect: deny, base: jax, set: {Worker.pod.priority: "0"}, fixed: {Worker.pod.priority: 0}}
  - {expect: deny, base: jax, set: {Worker.pod.schedulingGates: {name: a}}, says: must be a list}
  - {expect: deny, base: jax, set: {Worker.pod.schedulingGates: [null]}, says: must be an object}
  - {expect: quiet, base: jax, set: {Worker.main.resources.limits: {cpu: "0.5", memory: 1000000000.0}}}
  - {expect: quiet, base: jax, set: {Worker.pod.securityContext: {sysctls: null, fsGroupChangePolicy: null}, Worker.pod.priority: "${PRIORITY}"}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.numProcPerNode: auto}}
field-value-invalid:
  - expect: deny
    base: mpi-runtime
    set: {spec.template.spec.successPolicy.operator: all}
    says: 'did you mean "All"?'
    fixed: {spec.template.spec.successPolicy.operator: All}
  - {expect: deny, base: mpi-runtime, set: {spec.template.spec.successPolicy.operator: Every}, says: '"All", "Any"'}
  - expect: deny
    base: jax
    set: {Worker.pod.volumes: [{name: a, emptyDir: {sizeLimit: 4GiB}}]}
    fixed: {Worker.pod.volumes: [{name: a, emptyDir: {sizeLimit: 4Gi}}]}
  - {expect: deny, base: jax, set: {Worker.pod.volumes: [{name: a, emptyDir: {sizeLimit: 4GB}}]}, says: no quantity}
  - {expect: deny, base: torch-runtime, set: {spec.template.spec.ttlSecondsAfterFinished: -1}, says: at least 0}
  - {expect: quiet, base: jax, set: {Worker.pod.volumes: [{name: a, emptyDir: {sizeLimit: "$SIZE"}}]}}
  - {expect: quiet, base: mpi-v2, set: {spec.mpiImplementation: MPICH}}
  - {expect: quiet, base: mpi-v2, set: {spec.mpiImplementation: intel}}
field-repeated:
  - {expect: deny, base: trainjob, set: {spec.trainer.env: [{name: A, value: a}, {name: A, value: b}]}, says: same name, corrected: {spec.trainer.env: [{name: A, value: b}]}}
  - {expect: deny, base: mpi-v2, set: {Worker.main.ports: [{name: a, containerPort: 80}, {name: b, containerPort: 80, protocol: TCP}]}}
  - {expect: warn, base: tf, set: {PS.main.env: [{name: A, value: a}, {name: A, value: b}]}, says: newer releases}
  - {expect: quiet, base: trainjob, set: {spec.trainer.env: [{name: A, value: a}, {name: B, value: a}]}}
  - {expect: quiet, base: jax, set: {Worker.main.args: [a, a]}}
pod-value-unknown:
  - expect: deny
    base: jax
    set: {Worker.pod.volumes: [{name: shm, emptyDir: {medium: memory}}], Worker.main.volumeMounts: &mounted [{name: shm, mountPath: /dev/shm}]}
    says: 'did you mean "Memory"?'
    fixed: {Worker.pod.volumes: [{name: shm, emptyDir: {medium: Memory}}], Worker.main.volumeMounts: *mounted}
  - {expect: deny, base: jax, set: {Worker.pod.volumes: [{name: a, hostPath: {path: /a, type: Directroy}}]}}
  - {expect: warn, base: jax, set: {Worker.pod.preemptionPolicy: Sometimes}}
  - {expect: quiet, base: jax, set: {Worker.pod.volumes: [{name: a, emptyDir: {medium: HugePages-2Mi}}]}}
  - {expect: quiet, base: jax, set: {Worker.pod.volumes: [{name: a, hostPath: {path: /a, type: ""}}]}}
metadata-invalid:
  - {expect: deny, base: jax, set: {metadata.labels: {owner: ml team}}, says: metadata.labels.owner, corrected: {metadata.labels: {owner: ml-team}}}
  - {expect: deny, base: torch-runtime, set: {metadata.name: My_Runtime}}
  - {expect: deny, base: jax, set: {metadata.namespace: ML}}
  - {expect: deny, base: jax, set: {metadata.annotations: {a b: c}}}
  - {expect: quiet, base: jax, set: {metadata.labels: {owner: ml-team, user: $USER}, metadata.annotations: {A.b/C: ml team}}}
  - {expect: quiet, base: torch-runtime, set: {metadata: {generateName: torch-}}}
  - {expect: quiet, base: jax, set: {metadata.name: My_Job}}
name-missing:
  - {expect: deny, base: jax, set: {metadata.name: null}, says: generateName}
  - {expect: deny, base: torch-runtime, set: {metadata: null}}
  - {expect: deny, base: legacy, set: {metadata.name: ""}}
  - {expect: quiet, base: jax, set: {metadata: {generateName: demo-}}}
  - {expect: quiet, base: jax, set: {metadata: {nmae: demo}}}
