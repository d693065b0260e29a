"""Plays `conformance/scenarios`, whose README has the format."""
