"""Experiments that repeat a published finding."""
