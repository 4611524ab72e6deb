"""Having an existing agent harness write verifiers. V4V has no agent loop of its own."""
