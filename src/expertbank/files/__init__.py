"""Reading what people wrote, from a folder, a commit or a pull request."""
