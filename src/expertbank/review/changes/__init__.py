"""What a change touches: which prompts, and which of the rules that judge them."""
