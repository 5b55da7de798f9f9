"""Encoders from features to spikes, and test-time damage to spikes."""
