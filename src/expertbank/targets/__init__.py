"""The things under test. `kinds.KINDS` lists them."""
