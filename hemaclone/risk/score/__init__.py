"""The genetic score behind the default model, and its cross-validation."""
