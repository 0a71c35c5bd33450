"""Finding, running and reading ptxas and nvdisasm."""
