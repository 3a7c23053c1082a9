"""What every call works with, and the one way in which it records."""
