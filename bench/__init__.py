"""Silt beside its peers: time, peak memory and bytes written, with every answer checked."""
