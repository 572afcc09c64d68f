"""The main job: changed prompts, samples from both versions, a verdict."""
