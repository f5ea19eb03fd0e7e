#!/bin/sh
# `make rehearsal`: apply the guard, see it refuse a pod, and only then grant the right to create pods.
set -eu
manifests=$(dirname "$0")

cluster() { eval "${KUBECTL:-kubectl}" '"$@"'; }
refuse() { echo "Nothing was granted, since $*" >&2; exit 2; }

apply() {
  objects=$(cluster kustomize "$manifests/$1")
  shift
  printf '%s\n' "$objects" | sed "s/trainguard-system/$namespace/" | cluster apply -f - "$@"
}

# The group stands in for the right that the account lacks. An earlier refusal would hide the guard's, so this pod
# passes wherever the server's own does.
probe() {
  cluster create -f - -n "$namespace" --dry-run=server --validate=false \
    --as "system:serviceaccount:$namespace:trainguard" --as-group system:masters <<END
apiVersion: v1
kind: Pod
metadata:
  generateName: trainguard-probe-
  labels: {app.kubernetes.io/name: trainguard, sidecar.istio.io/inject: "false"}
  annotations: {trainguard/probe: "true", linkerd.io/inject: disabled}
spec:
  serviceAccountName: trainguard
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: probe
      image: trainguard:probe
      resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {cpu: 100m, memory: 128Mi}}
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
END
}

namespace=$(cluster get validatingwebhookconfiguration trainguard --ignore-not-found \
  -o 'jsonpath={.webhooks[0].clientConfig.service.namespace}')
namespace=${namespace:-trainguard-system}

# Without the role as yet, since a binding may be left from before.
apply rehearsal -l app.kubernetes.io/component=guard ||
  refuse "the guard could not be applied. It needs Kubernetes 1.30, and the right to write admission policies."
tries=20
while answer=$(probe 2>&1); do
  [ $((tries -= 1)) -gt 0 ] || refuse "the API server does not enforce the guard."
  sleep 1
done
case $answer in
  *"Trainguard may only rehearse pods"*) ;;
  *) refuse "the guard could not be tested: $answer" ;;
esac

apply rehearsal
apply rehearsal/grant
# The garbage collector then removes the binding with its guard, so that none is left for a later role.
uid=$(cluster get validatingadmissionpolicy trainguard-rehearsal -o 'jsonpath={.metadata.uid}')
cluster patch clusterrolebinding trainguard-rehearsal --type=merge -p "metadata: {ownerReferences: [{uid: '$uid',
  apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, name: trainguard-rehearsal}]}" >/dev/null
echo "The guard works, and the ServiceAccount $namespace/trainguard may now rehearse pods."
