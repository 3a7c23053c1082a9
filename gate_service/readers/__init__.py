"""Result files into measurements, one module a format."""
