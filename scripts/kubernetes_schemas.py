"""What Kubernetes knows of an object's fields and a CRD does not say."""

from typing import Any

Schema = dict[str, Any]

ANY: Schema = {"x-kubernetes-preserve-unknown-fields": True}
_STRING: Schema = {"type": "string"}
_INTEGER: Schema = {"type": "integer"}
_BOOLEAN: Schema = {"type": "boolean"}
_STRING_MAP: Schema = {"type": "object", "additionalProperties": _STRING}
_OWNER_KEYS = ["apiVersion", "kind", "name", "uid"]
_OWNER: Schema = {
    "type": "object",
    "properties": dict.fromkeys(_OWNER_KEYS, _STRING) | dict.fromkeys(("controller", "blockOwnerDeletion"), _BOOLEAN),
    "required": _OWNER_KEYS,
}
_METADATA: Schema = {
    "type": "object",
    "properties": {
        **dict.fromkeys(("name", "generateName", "namespace", "uid", "resourceVersion", "selfLink"), _STRING),
        **dict.fromkeys(("creationTimestamp", "deletionTimestamp"), _STRING),
        **dict.fromkeys(("generation", "deletionGracePeriodSeconds"), _INTEGER),
        **dict.fromkeys(("labels", "annotations"), _STRING_MAP),
        "finalizers": {"type": "array", "items": _STRING},
        "ownerReferences": {"type": "array", "items": _OWNER},
        "managedFields": {"type": "array", "items": ANY},
    },
}
# Every object has these, whatever its CRD says.
OBJECT_FIELDS: dict[str, Schema] = {"apiVersion": _STRING, "kind": _STRING, "metadata": _METADATA}

_LABEL_OPERATORS = ("DoesNotExist", "Exists", "In", "NotIn")
_NODE_OPERATORS = ("DoesNotExist", "Exists", "Gt", "In", "Lt", "NotIn")
_PROFILES = ("Localhost", "RuntimeDefault", "Unconfined")
# The values of Pods and batch Jobs, by the end of the field's path. Left out are those that the webhook's own rules
# judge: restart, pull and DNS policies, protocols and tolerations.
POD_VALUES: dict[str, tuple[str, ...]] = {
    "accessModes": ("ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"),
    "appArmorProfile.type": _PROFILES,
    "azureDisk.cachingMode": ("None", "ReadOnly", "ReadWrite"),
    "azureDisk.kind": ("Dedicated", "Managed", "Shared"),
    "completionMode": ("Indexed", "NonIndexed"),
    "emptyDir.medium": ("HugePages", "Memory"),
    "fsGroupChangePolicy": ("Always", "OnRootMismatch"),
    "hostPath.type": ("BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket"),
    "httpGet.scheme": ("HTTP", "HTTPS"),
    "image.pullPolicy": ("Always", "IfNotPresent", "Never"),
    "labelSelector.matchExpressions.operator": _LABEL_OPERATORS,
    "matchFields.operator": _NODE_OPERATORS,
    "mountPropagation": ("Bidirectional", "HostToContainer", "None"),
    "namespaceSelector.matchExpressions.operator": _LABEL_OPERATORS,
    "nodeAffinityPolicy": ("Honor", "Ignore"),
    "nodeSelectorTerms.matchExpressions.operator": _NODE_OPERATORS,
    "nodeTaintsPolicy": ("Honor", "Ignore"),
    "onExitCodes.operator": ("In", "NotIn"),
    "podFailurePolicy.rules.action": ("Count", "FailIndex", "FailJob", "Ignore"),
    "podReplacementPolicy": ("Failed", "TerminatingOrFailed"),
    "preemptionPolicy": ("Never", "PreemptLowerPriority"),
    "preference.matchExpressions.operator": _NODE_OPERATORS,
    "procMount": ("Default", "Unmasked"),
    "seccompProfile.type": _PROFILES,
    "supplementalGroupsPolicy": ("Merge", "Strict"),
    "terminationMessagePolicy": ("FallbackToLogsOnError", "File"),
    "volumeMode": ("Block", "Filesystem"),
    "whenUnsatisfiable": ("DoNotSchedule", "ScheduleAnyway"),
}
