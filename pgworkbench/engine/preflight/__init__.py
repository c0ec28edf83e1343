"""Checking a plan against its servers before anything is changed."""
