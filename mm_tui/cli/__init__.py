"""The command line: reads the arguments and imports only the front end that they name."""
