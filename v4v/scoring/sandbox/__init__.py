"""Running submitted verifiers, which are untrusted: each case alone, in namespaces of its own."""
