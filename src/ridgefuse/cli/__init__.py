"""The command line. Commands import the numerics inside their bodies, so that --help is instant."""
