"""The command line: reads the environment, builds clients and calls a job."""
