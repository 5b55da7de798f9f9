"""Non-spiking baselines."""
