"""Local search: large machines that fit, without proofs. Only this package imports numpy and Numba."""
