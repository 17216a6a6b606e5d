"""Local search by simulated annealing, compiled with Numba."""
