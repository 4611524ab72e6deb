"""Code that runs in the verifier's interpreter. It imports only the standard library."""
