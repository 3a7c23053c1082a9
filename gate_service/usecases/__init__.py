"""What the gate does. The command line, gRPC and HTTP all come through operations.call."""
