"""Runs in the kernel before a document's first cell, and adds no name to its namespace."""

__import__("pipeline.publish.kernel").publish.kernel.prepare_kernel()
