"""gRPC plumbing: channels, the token, TLS, and errors as status codes."""
