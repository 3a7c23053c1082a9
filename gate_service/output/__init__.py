"""Words, figures, commands and log lines, as the gate writes them."""
