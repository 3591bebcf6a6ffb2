"""One module for each subcommand, which holds a function named `command`."""
