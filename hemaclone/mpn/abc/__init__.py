"""The paper's own fit: approximate Bayesian computation by sequential Monte Carlo."""
