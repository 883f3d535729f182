"""The simulations of Bayer et al., and the methods that they compare theirs with."""
