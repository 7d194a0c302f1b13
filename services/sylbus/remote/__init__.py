"""The client of recognizers that run elsewhere, behind the gRPC Recognizer contract."""
