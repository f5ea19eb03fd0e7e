"""`make bench` prints the tables of docs/performance.md. Linux only, since it reads /proc."""
