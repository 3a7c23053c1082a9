"""Production's traces and grades: receiving them, and settling them into observations."""
