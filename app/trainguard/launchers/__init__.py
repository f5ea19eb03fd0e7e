"""What a container's command starts: the kubelet's expansion, shells, and each launcher."""
