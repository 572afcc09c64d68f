"""Which changed files are prompts or hold some, and which of head's go with which of base's."""
