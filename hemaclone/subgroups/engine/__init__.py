"""The search for a mixture of Bayesian networks, on tables coded as levels."""
