"""Tells you whether a prompt change broke anything. Programs start from `expertbank.api`."""

__version__ = "1.1.0"
