"""Measures Heddle against TVM, cuBLAS, a device copy and plain C. docs/performance.md gives the method."""
