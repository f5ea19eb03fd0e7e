#!/bin/sh
# `make deploy`: kubectl apply -k with the image set, keeping the overlays and the config that the cluster has.
# Usage: deploy.sh IMAGE [base | overlays/NAME]...
set -eu
manifests=$(dirname "$0")
build=$manifests/../build/deploy

cluster() { eval "${KUBECTL:-kubectl}" '"$@"'; }
field() { cluster get -n "${namespace:-trainguard-system}" "$1" trainguard --ignore-not-found -o "jsonpath={$2}"; }
contains() { case $1 in *"$2"*) ;; *) false ;; esac; }
says_audit() { printf '%s\n' "$1" | grep -Eq "^mode: *[\"']?audit"; }
refuse() { echo "$*" >&2; exit 2; }

# Sets config, was_audit and installed. They are told from the objects, which plain kubectl may have applied.
read_cluster() {
  namespace=$(field mutatingwebhookconfiguration '.webhooks[0].clientConfig.service.namespace')
  annotations=$(field mutatingwebhookconfiguration .metadata.annotations)
  failure_policy=$(field mutatingwebhookconfiguration '.webhooks[0].failurePolicy')
  variables=$(field deployment '.spec.template.spec.containers[0].env')
  own_overlay=$(field deployment .metadata.annotations.trainguard/own-overlay)
  config=$(field configmap '.data.config\.yaml')
  if contains "$annotations" meta.helm.sh/release-name; then refuse "Helm installed Trainguard here. Use helm upgrade."; fi
  # What was last applied counts, not what was patched during an outage.
  if contains "$annotations" failurePolicy; then failure_policy=$annotations; fi

  installed=base was_audit=false
  if contains "$failure_policy" Ignore; then installed=overlays/fail-open; fi
  if contains "$variables" '"TRAINGUARD_MODE","value":"audit"'; then installed=overlays/audit was_audit=true; fi
  if contains "$annotations" cert-manager.io/inject-ca-from; then installed="$installed overlays/cert-manager"; fi
  # This read fails where the Prometheus Operator's CRDs are missing.
  if [ -n "$(field prometheusrule .metadata.name 2>/dev/null)" ]; then installed="$installed overlays/monitoring"; fi
  installed=${own_overlay:-$installed}
}

# The shipped overlays combine, as their components. A team's own takes the place of base, and is remembered.
write_kustomization() {
  resource=base components=
  for overlay in $overlays; do
    [ -d "$manifests/$overlay" ] || refuse "OVERLAY: there is no $manifests/$overlay."
    case $overlay in
      base | .) ;;
      rehearsal | rehearsal/*) refuse "OVERLAY: the rehearsal is a step of its own. Run make rehearsal." ;;
      overlays/audit | overlays/fail-open | overlays/cert-manager | overlays/monitoring)
        components="$components../../manifests/components/${overlay#overlays/}, " ;;
      *)
        [ "$resource" = base ] || refuse "OVERLAY: $resource and $overlay cannot be combined."
        resource=$overlay ;;
    esac
  done
  mkdir -p "$build"
  cat >"$build/kustomization.yaml" <<END
resources: [../../manifests/$resource]
components: [$components]
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/image, value: "$image"}
END
  [ "$resource" = base ] || cat >>"$build/kustomization.yaml" <<END
  - target: {kind: Deployment}
    patch: |
      {kind: any, metadata: {name: any, annotations: {trainguard/own-overlay: "$overlays"}}}
END
}

image=$1
shift
read_cluster
named=$(echo "$*" | sed -E 's,/( |$),\1,g')
overlays=${named:-$installed}
write_kustomization
rendered=$(cluster kustomize "$build")
is_audit=false
if contains "$rendered" TRAINGUARD_MODE || contains "$rendered" '    mode: audit'; then is_audit=true; fi

if $was_audit && ! $is_audit; then
  contains " $named " " base " || refuse "Trainguard is in audit mode. Add overlays/audit to OVERLAY to keep it, or base to end it."
fi
if [ -n "$config" ]; then
  # An apply deletes each key that the last one had and this one lacks, even if it was edited since.
  # The manifests of 0.1.0 had config.yaml.
  cluster annotate -n "${namespace:-trainguard-system}" configmap trainguard --overwrite \
    'kubectl.kubernetes.io/last-applied-configuration={}'
fi
cluster apply -k "$build"
echo "Applied $overlays, with the image $image."
if ! $is_audit && says_audit "$config"; then echo "The ConfigMap trainguard says mode: audit. To enforce, change it there."; fi
