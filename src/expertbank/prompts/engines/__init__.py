"""Template languages. A template can come from a pull request, so each is bounded in time and memory."""
