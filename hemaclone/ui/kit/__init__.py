"""The kit that dashboards are built from: controls, outputs and tabs."""
