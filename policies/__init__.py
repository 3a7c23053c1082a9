"""The shipped rules and policies. This file makes the wheel carry them."""
