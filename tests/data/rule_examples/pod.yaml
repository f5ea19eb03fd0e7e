# A real API server is also asked about each `jax` example here: it must refuse exactly the pods that are
# not `quiet`.
container-name-invalid:
  - {expect: deny, base: jax, set: {Worker.pod.initContainers: [{name: jax, image: a}]}, says: two containers}
  - {expect: deny, base: jax, set: {Worker.pod.initContainers: [{name: Set_Up, image: a}]}, says: "initContainers[0]"}
  - {expect: quiet, base: jax, set: {Worker.pod.initContainers: [{name: 1-set-up, image: a}]}}
image-missing:
  - {expect: deny, base: jax, set: {Worker.main.image: "train:1 "}, fixed: {}}
  - {expect: deny, base: jax, set: {Worker.pod.initContainers: [{name: wait}]}}
  - {expect: deny, base: trainjob, runtimeSet: {node.main.image: null}, says: spec.trainer.image}
  - {expect: deny, base: trainjob, set: {spec.trainer.image: a}, runtime: mpi-runtime, runtimeSet: {node.main.image: null}}
  - {expect: quiet, base: torch-runtime, set: {node.main.image: null}}
  - {expect: quiet, base: trainjob, set: {spec.trainer.image: a}, runtimeSet: {node.main.image: null}}
  - {expect: warn, base: jax, set: {Worker.pod.containers: [{name: jax, image: a}, {name: istio-proxy}]}}
  - {expect: deny, base: jobset, set: {workers.pod.containers: [{name: a, image: a}, {name: istio-proxy}]}}
  - {expect: warn, base: jobset, set: {workers.replicas: 0, workers.main.image: null}}
image-invalid:
  - {expect: warn, base: tf, set: {PS.main.image: registry.example/Team/Train}}
  - {expect: warn, base: tf, set: {PS.main.image: "train:"}}
  - {expect: quiet, base: tf, set: {PS.main.image: "Registry.example:5000/a_b/c--d:V1.0@sha256:0123456789abcdef0123456789abcdef"}}
  - {expect: quiet, base: tf, set: {PS.main.image: "localhost:5000/train"}}
  - {expect: warn, base: tf, set: {PS.main.image: "robot:madeUp@registry.example/train:1"}, says: imagePullSecrets}
  - {expect: warn, base: tf, set: {PS.main.image: "<registry>/train", metadata.namespace: a}, says: placeholder}
  - {expect: warn, base: tf, set: {PS.main.image: IMAGE_NAME, metadata.namespace: a}, says: placeholder}
  - {expect: quiet, base: tf, set: {PS.main.image: "<registry>/train"}}
pull-policy-unknown:
  - {expect: deny, base: jax, set: {Worker.main.imagePullPolicy: always}, says: did you mean "Always", fixed: {Worker.main.imagePullPolicy: Always}, safe: true}
  - {expect: quiet, base: jax, set: {Worker.main.imagePullPolicy: Never}}
env-invalid:
  - {expect: deny, base: jax, set: {Worker.main.env: [{name: A=1}]}}
  - {expect: deny, base: jax, set: {Worker.main.env: [{name: A, value: b, valueFrom: &pod-name {fieldRef: {fieldPath: metadata.name}}}]}}
  - {expect: deny, base: trainjob, set: {spec.trainer.env: [{name: ""}]}, says: spec.trainer.env}
  - {expect: quiet, base: jax, set: {Worker.main.env: [{name: a.b-c, value: "", valueFrom: *pod-name}]}}
  - {expect: deny, base: trainjob, set: {spec.trainer.env: [{name: A}]}, runtimeSet: {node.main.env: [{name: a=b}]}, says: "spec.runtimeRef:"}
  - {expect: deny, base: trainjob, set: {spec.trainer.env: [{name: a=b}]}, runtimeSet: {node.main.env: [{name: A}]}, says: "spec.trainer.env:"}
port-invalid:
  - {expect: deny, base: jax, set: {Worker.main.ports: [{name: web, containerPort: 70000}]}}
  - {expect: deny, base: jax, set: {Worker.main.ports: [{name: tensorboard-port, containerPort: 6006}]}}
  - {expect: deny, base: jax, set: {Worker.main.ports: [{name: "6006", containerPort: 6006}]}}
  - {expect: deny, base: jax, set: {Worker.main.ports: [{name: a, containerPort: 1}, {name: a, containerPort: 2}]}}
  - {expect: deny, base: jax, set: {Worker.main.ports: [{name: a, containerPort: 1, protocol: tcp}]}, fixed: {Worker.main.ports: [{name: a, containerPort: 1, protocol: TCP}]}}
  - {expect: deny, base: jax, set: {Worker.pod.hostNetwork: true, Worker.main.ports: [{containerPort: 1, hostPort: 2}]}}
  - {expect: quiet, base: jax, set: {Worker.main.ports: [{name: xgboostjob-port, containerPort: 1, hostPort: 2}]}}
  - expect: quiet
    base: jax
    set: {Worker.pod.hostNetwork: true, Worker.pod.initContainers: [{name: a, image: a, ports: [{containerPort: 1, hostPort: 2}]}]}
  - expect: deny
    base: jax
    set: {Worker.pod.containers: [{name: jax, image: a, ports: &host [{containerPort: 1, hostPort: 2}]}, {name: b, image: b, ports: *host}]}
    says: claimed twice
  - expect: deny
    base: jax
    set:
      Worker.pod.hostNetwork: true
      Worker.pod.containers: [{name: jax, image: a, ports: &one [{containerPort: 1}]}, {name: b, image: b, ports: *one}]
  - expect: quiet
    base: jax
    set: {Worker.pod.containers: [{name: jax, image: a, ports: *one}, {name: b, image: b, ports: *one}]}
  - expect: quiet
    base: jax
    set: {Worker.main.ports: *host, Worker.pod.initContainers: [{name: b, image: b, ports: *host}]}
  - expect: quiet
    base: jax
    set: {Worker.main.ports: [{containerPort: 1, hostPort: 2}, {containerPort: 1, hostPort: 2, protocol: UDP}]}
  - expect: deny
    base: jax
    set: {Worker.pod.hostNetwork: true, Worker.pod.initContainers: [{name: b, image: b, ports: [{containerPort: 1}, {containerPort: 1}]}]}
probe-invalid:
  - {expect: deny, base: jax, set: {Worker.main.readinessProbe: {periodSeconds: 1}}}
  - {expect: quiet, base: jax, set: {Worker.main.readinessProbe: {tcpSocket: {port: 1}}}}
label-invalid:
  - {expect: deny, base: jax, set: {Worker.template.metadata.labels: {model: meta/llama}}}
  - {expect: deny, base: jax, set: {Worker.template.metadata.labels: {Team.example/a: b}}}
  - {expect: deny, base: jax, set: {Worker.pod.nodeSelector: {gpu: NVIDIA A100}}}
  - {expect: deny, base: jax, set: {Worker.template.metadata.annotations: {a/b/c: d}}}
  - {expect: quiet, base: jax, set: {Worker.template.metadata: {labels: {a.example/B_c: ""}, annotations: {Team.example/a: b c}}}}
  - {expect: quiet, base: tf, set: {Worker.template.metadata.labels: {training.kubeflow.org/job-name: a b}}}
pod-setting-invalid:
  - {expect: deny, base: jax, set: {Worker.pod.dnsPolicy: ClusterFirstWithHostNetwork}, says: did you mean}
  - {expect: deny, base: jax, set: {Worker.pod.serviceAccountName: my_account}}
  - {expect: quiet, base: jax, set: {Worker.pod.dnsPolicy: Default, Worker.pod.serviceAccountName: a.b}}
  - {expect: warn, base: mpi-v1, set: {Launcher.pod.serviceAccountName: my_account}}
  - {expect: warn, base: torch-runtime, set: {node.pod.serviceAccountName: SET_ME}}
  - {expect: deny, base: trainjob, runtimeSet: {node.pod.serviceAccountName: SET_ME}}
toleration-invalid:
  - {expect: deny, base: jax, set: {Worker.pod.tolerations: [{key: a, operator: Equals}]}, says: did you mean "Equal"}
  - {expect: deny, base: jax, set: {Worker.pod.tolerations: [{key: a, effect: noSchedule}]}, fixed: {Worker.pod.tolerations: [{key: a, effect: NoSchedule}]}}
  - {expect: deny, base: jax, set: {Worker.pod.tolerations: [{key: a, operator: Exists, value: b}]}}
  - {expect: deny, base: jax, set: {Worker.pod.tolerations: [{effect: NoSchedule}]}}
  - {expect: quiet, base: jax, set: {Worker.pod.tolerations: [{operator: Exists}, {key: a}]}}
volume-name-invalid:
  - {expect: deny, base: jax, set: {Worker.pod.volumes: [{name: a}, {name: a}]}}
  - {expect: deny, base: jax, set: {Worker.pod.volumes: [{name: a.b}]}}
  - {expect: deny, base: mpi-v2, set: {Worker.pod.volumes: [{name: ssh-auth}]}}
  - {expect: quiet, base: jax, set: {Worker.pod.volumes: [{name: ssh-auth}]}}
volume-source-invalid:
  - {expect: deny, base: jax, set: {Worker.pod.volumes: [{name: a, emptyDir: {}, hostPath: {path: /a}}]}}
  - {expect: deny, base: jax, set: {Worker.pod.volumes: [{name: a, persistentVolumeClaim: {claimName: ""}}]}}
  - {expect: deny, base: jax, set: {Worker.pod.volumes: [{name: a, secret: {}}]}}
  - {expect: deny, base: jax, set: {Worker.pod.volumes: [{name: a, configMap: {}}]}}
  - {expect: deny, base: jax, set: {Worker.pod.volumes: [{name: a, hostPath: {path: ""}}]}}
  - expect: deny
    base: trainjob
    set: {spec.podSpecOverrides: [{targetJobs: [{name: dataset-initializer}], volumes: [{name: initializer, emptyDir: {}}]}]}
    says: "podSpecOverrides[0]"
  - {expect: quiet, base: jax, set: {Worker.pod.volumes: [{name: a}, {name: b, secret: {secretName: b}}]}}
  - {expect: warn, base: torch-runtime, set: {node.pod.volumes: &open [{name: a, secret: {}}]}, says: must patch}
  - {expect: deny, base: trainjob, runtimeSet: {node.pod.volumes: *open}, says: runtimeRef}
  - expect: quiet
    base: trainjob
    set: {spec.podSpecOverrides: [{targetJobs: [{name: node}], volumes: [{name: a, secret: {secretName: b}}]}]}
    runtimeSet: {node.pod.volumes: *open}
  - {expect: warn, base: tf, set: {Worker.pod.volumes: [{name: a, emptyDir: {}, image: {reference: a}}]}}
mount-invalid:
  - {expect: deny, base: jax, set: {Worker.pod.volumes: &a [{name: a}], Worker.main.volumeMounts: [&m {name: a, mountPath: /a}, *m]}}
  - {expect: deny, base: jax, set: {Worker.pod.volumes: *a, Worker.main.volumeMounts: [{<<: *m, subPath: b/..}]}}
  - {expect: deny, base: jax, set: {Worker.pod.volumes: *a, Worker.main.volumeMounts: [{<<: *m, subPath: /b}]}}
  - {expect: quiet, base: jax, set: {Worker.pod.volumes: *a, Worker.main.volumeMounts: [*m, {name: a, mountPath: /b, subPath: ..b}]}}
mount-without-volume:
  - {expect: warn, base: trainjob, runtimeSet: {node.main.volumeMounts: [*m]}}
  - {expect: quiet, base: torch-runtime, set: {node.main.volumeMounts: [*m]}}
  - {expect: quiet, base: mpi-v2, set: {Worker.main.volumeMounts: [{name: ssh-auth, mountPath: /a}]}}
  - {expect: quiet, base: trainjob, runtime: mpi-runtime, runtimeSet: {node.main.volumeMounts: [{name: mpi-ssh-auth, mountPath: /a}]}}
  - expect: quiet
    base: trainjob
    set: {spec.podTemplateOverrides: [{targetJobs: [{name: node}], spec: {volumes: *a}}]}
    runtimeSet: {node.main.volumeMounts: [*m]}
  - expect: quiet
    base: trainjob
    runtimeSet: {node.main.volumeMounts: [*m], spec.template.spec.volumeClaimPolicies: [{templates: [{metadata: {name: a}}]}]}
resource-invalid:
  - {expect: deny, base: jax, set: {Worker.main.resources.limits: {gpu: 1}}, says: nvidia.com/gpu}
  - {expect: deny, base: jax, set: {Worker.main.resources.limits: {memory: 16GB}}}
  - {expect: deny, base: jax, set: {Worker.main.resources.requests: {cpu: -1}}}
  - {expect: deny, base: jax, set: {Worker.main.resources.limits: {nvidia.com/gpu: 500m}}}
  - {expect: quiet, base: jax, set: {Worker.main.resources.limits: {cpu: .5, memory: "1e9", ephemeral-storage: 1E, amd.com/gpu: 2000m}}}
request-above-limit:
  - {expect: deny, base: jax, set: {Worker.main.resources: &above {requests: {memory: 1Gi}, limits: {memory: 1G}}}}
  - {expect: deny, base: jax, set: {Worker.main.resources: {requests: {nvidia.com/gpu: 1}, limits: {nvidia.com/gpu: 2}}}}
  - {expect: deny, base: trainjob, set: {spec.trainer.resourcesPerNode: *above}, says: resourcesPerNode}
  - {expect: warn, base: torch-runtime, set: {node.main.resources: *above}}
  - {expect: deny, base: torch-runtime, set: {dataset-initializer.main.resources: *above}}
  - expect: warn
    base: trainjob
    set: {spec.trainer.resourcesPerNode.requests.cpu: 4}
    runtimeSet: {node.main.resources.limits.cpu: 2}
    says: from Trainer 2.3
  - {expect: quiet, base: jax, set: {Worker.main.resources: {requests: {cpu: 1000m}, limits: {cpu: 1}}}}
  - {expect: quiet, base: jax, set: {Worker.main.resources: {requests: {cpu: "0.33334"}, limits: {cpu: "0.3333"}}}}
  - {expect: deny, base: jax, set: {Worker.main.resources: {requests: {cpu: "0.3331"}, limits: {cpu: 333m}}}}
  - expect: deny
    base: trainjob
    set: {spec.trainer.env: [{name: A}], spec.podSpecOverrides: [{targetJobs: [{name: node}], serviceAccountName: a}]}
    runtimeSet: {node.main.resources: {requests: {cpu: 2}, limits: {cpu: 1}}}
    says: 'spec.runtimeRef: in step "node"'
gpu-request-without-limit:
  - {expect: warn, base: tf, set: {Worker.main.resources.requests: &gpu {nvidia.com/gpu: 1}}, fixed: {Worker.main.resources: &both {requests: {nvidia.com/gpu: 1}, limits: {nvidia.com/gpu: 1}}}, safe: true}
  - {expect: warn, base: torch-runtime, set: {node.main.resources.requests: *gpu}, fixed: {node.main.resources: *both}, safe: true}
  - {expect: deny, base: torch-runtime, set: {dataset-initializer.main.resources.requests: *gpu}, fixed: {dataset-initializer.main.resources: *both}}
  - {expect: deny, base: mpi-v2, set: {Launcher.main.resources.requests: *gpu}, fixed: {Launcher.main.resources: *both}}
  - {expect: warn, base: trainjob, set: {spec.trainer.resourcesPerNode.requests: *gpu}, runtimeSet: {node.main.resources.limits: *gpu}}
  - {expect: quiet, base: jax, set: {Worker.main.resources.limits: *gpu}}
  - expect: deny
    base: trainjob
    set: {spec.trainer.resourcesPerNode.requests: {nvidia.com/gpu: 1}}
    fixed: {spec.trainer.resourcesPerNode: *both}
pod-resources-invalid:
  - {expect: deny, base: jax, set: {Worker.pod.resources.limits: {nvidia.com/gpu: 1}}, says: move it to a container}
  - {expect: warn, base: jax, set: {Worker.pod.resources.requests: {ephemeral-storage: 1Gi}}}
  - {expect: warn, base: jax, set: {Worker.pod.resources: {requests: {cpu: 2}, limits: {cpu: 1}}}}
  - {expect: deny, base: jax, set: {Worker.pod.resources.limits: {memory: 4GB}}}
  - {expect: quiet, base: jax, set: {Worker.pod.resources: {requests: {cpu: 1}, limits: {cpu: 2, memory: 1Gi}}}}
  - {expect: warn, base: jax, set: {Worker.pod.resources.limits: *gpu, Worker.main.resources.limits: *gpu}}
file-mode-invalid:
  - expect: deny
    base: jax
    set: {Worker.pod.volumes: [{name: a, configMap: {name: a, defaultMode: 644}}]}
    fixed: {Worker.pod.volumes: [{name: a, configMap: {name: a, defaultMode: 420}}]}
  - {expect: deny, base: jax, set: {Worker.pod.volumes: [{name: a, projected: {defaultMode: 999}}]}}
  - expect: deny
    base: jax
    set: {Worker.pod.volumes: [{name: a, projected: {sources: [{secret: {name: a, items: [{key: a, path: a, mode: -1}]}}]}}]}
  - {expect: quiet, base: jax, set: {Worker.pod.volumes: [{name: a, secret: {secretName: a, defaultMode: 511}}]}}
affinity-invalid:
  - expect: deny
    base: jax
    set: {Worker.pod.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: in, values: [a]}]}]}
    fixed: {Worker.pod.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [a]}]}]}
  - {expect: deny, base: jax, set: {Worker.pod.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms: []}}
  - {expect: quiet, base: jax, set: {Worker.pod.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms: [{}]}}
  - {expect: deny, base: jax, set: {&prefer Worker.pod.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution: [{weight: 101, preference: {}}]}}
  - {expect: deny, base: jax, set: {*prefer : [{weight: 1, preference: {matchExpressions: [{key: a, operator: In}]}}]}}
  - {expect: deny, base: jax, set: {*prefer : [{weight: 1, preference: {matchExpressions: [{key: a, operator: Exists, values: [b]}]}}]}}
  - {expect: deny, base: jax, set: {*prefer : [{weight: 1, preference: {matchExpressions: [{key: a, operator: Gt, values: ["1", "2"]}]}}]}}
  - {expect: deny, base: jax, set: {*prefer : [{weight: 1, preference: {matchExpressions: [{key: a b, operator: Exists}]}}]}}
  - {expect: quiet, base: jax, set: {*prefer : [{weight: 100, preference: {matchFields: [{key: metadata.name, operator: In, values: [a]}]}}]}}
  - {expect: deny, base: jax, set: {&apart Worker.pod.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: ""}]}}
  - {expect: deny, base: jax, set: {*apart : [{topologyKey: a, labelSelector: {matchExpressions: [{key: a, operator: Gt, values: ["1"]}]}}]}}
  - {expect: quiet, base: jax, set: {*apart : [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {a: b}}}]}}
  - {expect: deny, base: jax, set: {Worker.pod.topologySpreadConstraints: [{maxSkew: 0, topologyKey: a, whenUnsatisfiable: DoNotSchedule}]}}
  - {expect: quiet, base: jax, set: {Worker.pod.topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule}]}}
pod-value-unknown:
  - {expect: warn, base: tf, set: {Worker.pod.volumes: [{name: a, emptyDir: {medium: memory}}]}, fixed: {Worker.pod.volumes: [{name: a, emptyDir: {medium: Memory}}]}, safe: false}
  - {expect: warn, base: tf, set: {Worker.pod.securityContext.supplementalGroupsPolicy: Strikt}}
