"""Record decisions of real Kubernetes, and compare schedwhy with them. See docs/conformance.md."""
