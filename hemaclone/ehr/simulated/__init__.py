"""A simulated health system. It tests the code, and says nothing about patients."""
