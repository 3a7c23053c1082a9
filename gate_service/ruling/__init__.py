"""The one way from a step and its history to reasons."""
