"""Pull requests, files at a commit, comments, labels and statuses, through GitHub's REST API."""
