"""An admission webhook for Kubeflow training resources."""

__version__ = "0.3.0"
