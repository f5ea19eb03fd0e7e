step-restart-policy:
  - {expect: deny, base: torch-runtime, set: {node.pod.restartPolicy: Always}}
  - {expect: quiet, base: torch-runtime, set: {node.pod.restartPolicy: Never}}
  - {expect: warn, base: jobset, set: {workers.replicas: 0, workers.pod.restartPolicy: Always}}
step-name-invalid:
  - {expect: deny, base: mpi-runtime, set: {node.name: Node}}
  - {expect: deny, base: mpi-runtime, set: {node.name: launcher}, says: two replicatedJobs}
  - {expect: quiet, base: mpi-runtime, set: {node.name: 1st}}
depends-on-later-job:
  - {expect: deny, base: mpi-runtime, set: {launcher.dependsOn: [{name: nodes, status: Ready}]}, says: did you mean "node"}
  - {expect: deny, base: trainjob, runtimeSet: {node.dependsOn: [{name: node, status: Ready}]}, says: spec.runtimeRef}
  - {expect: quiet, base: mpi-runtime, set: {launcher.dependsOn: [{name: node, status: Ready}]}}
jobset-target-unknown:
  - {expect: deny, base: torch-runtime, set: {spec.template.spec.failurePolicy.rules: [{name: a, action: FailJobSet, targetReplicatedJobs: [b]}]}}
  - {expect: deny, base: torch-runtime, set: {spec.template.spec.coordinator.replicatedJob: master}}
  - {expect: quiet, base: torch-runtime, set: {spec.template.spec.successPolicy: {operator: All, targetReplicatedJobs: []}}}
coordinator-index:
  - {expect: deny, base: trainjob, runtimeSet: {spec.template.spec.coordinator: &third {replicatedJob: node, podIndex: 2}}}
  - {expect: deny, base: torch-runtime, set: {spec.template.spec.coordinator: {replicatedJob: node, jobIndex: 1}}}
  - {expect: quiet, base: torch-runtime, set: {spec.template.spec.coordinator: *third}}
failure-rule-invalid:
  - {expect: deny, base: torch-runtime, set: {spec.template.spec.failurePolicy.rules: [{name: a-b, action: FailJobSet}]}}
  - {expect: deny, base: torch-runtime, set: {spec.template.spec.failurePolicy.rules: [{name: a, action: FailJobSet, onJobFailureReasons: [OOM]}]}}
  - {expect: quiet, base: torch-runtime, set: {spec.template.spec.failurePolicy.rules: [{name: a_b, action: FailJobSet}]}}
subdomain-invalid:
  - {expect: deny, base: mpi-runtime, set: {spec.template.spec.network.subdomain: a.b}}
  - {expect: quiet, base: mpi-runtime, set: {spec.template.spec.network.subdomain: a-b}}
volume-claim-invalid:
  - {expect: deny, base: torch-runtime, set: {spec.template.spec.volumeClaimPolicies: [{templates: [{metadata: {name: initializer}}]}]}}
  - {expect: deny, base: trainjob, runtimeSet: {spec.template.spec.volumeClaimPolicies: &claim [{templates: [{metadata: {name: a}}]}]}}
  - {expect: quiet, base: torch-runtime, set: {spec.template.spec.volumeClaimPolicies: *claim}}
job-counts-invalid:
  - {expect: deny, base: jobset, set: {workers.template.spec.completions: null}, says: needs completions}
  - {expect: deny, base: jobset, set: {workers.replicas: -1}}
  - {expect: quiet, base: jobset, set: {workers.template.spec.completions: null, workers.template.spec.completionMode: NonIndexed}}
  - {expect: quiet, base: jobset, set: {workers.template.spec.parallelism: null}}
pod-failure-policy-restarts:
  - expect: deny
    base: jobset
    set: {workers.template.spec.podFailurePolicy: &policy {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}]}}
    fixed: {workers.template.spec.podFailurePolicy: *policy, workers.pod.restartPolicy: Never}
  - {expect: deny, base: torch-runtime, set: {node.template.spec.podFailurePolicy: *policy, node.pod.restartPolicy: OnFailure}}
  - {expect: quiet, base: jobset, set: {workers.template.spec.podFailurePolicy: *policy, workers.pod.restartPolicy: Never}}
kueue-pod-sets:
  - expect: warn
    base: jobset
    set:
      metadata.labels: &queue {kueue.x-k8s.io/queue-name: team}
      spec.replicatedJobs: &nine [{name: a}, {name: b}, {name: c}, {name: d}, {name: e}, {name: f}, {name: g}, {name: h}, {name: i}]
  - {expect: quiet, base: jobset, set: {spec.replicatedJobs: *nine}}
  - {expect: quiet, base: jobset, set: {metadata.labels: *queue, workers.replicas: 20}}
