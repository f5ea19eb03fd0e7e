"""A real control plane and real servers on loopback, for the tests, the benchmarks and the demo."""
