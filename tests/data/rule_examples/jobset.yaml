step-restart-policy:
  - {expect: deny, base: torch-runtime, set: {node.pod.restartPolicy: Always}}
  - {expect: quiet, base: torch-runtime, set: {node.pod.restartPolicy: Never}}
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
