"""Experiments with `rkseg train`: one trainer, one runner and one table."""
