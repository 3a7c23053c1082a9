"""What an auditor can check without trusting the server."""
