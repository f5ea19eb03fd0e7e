"""An admission webhook for Kubeflow training resources."""

__version__ = "0.1.0"
