"""An admission webhook for Kubeflow training resources."""

__version__ = "0.2.0"
