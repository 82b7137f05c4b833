"""The Reversible Gromov-Monge method of Hur, Guo and Liang (arXiv:2109.14090)."""
