"""Typed Kubernetes objects. They hold only the fields that bear on scheduling."""
