import subprocess
import sys

import anthropic

from expertbank.quick_imports import TESTED_VERSION

USE = """
import sys
from expertbank.quick_imports import defer_sdk_exports
defer_sdk_exports()
import anthropic
from expertbank.llm.providers import batches

anthropic.AsyncAnthropic(api_key="unused").messages.batches
assert issubclass(anthropic.NotFoundError, anthropic.APIStatusError)
assert anthropic.types.Message.__name__ == "Message"
assert "anthropic.resources.beta" not in sys.modules
assert anthropic.AnthropicBedrock and not hasattr(anthropic, "NoSuchName")
"""


def test_the_sdk_loads_in_part_and_still_has_every_name():
    assert anthropic.__version__.startswith(TESTED_VERSION), "Run the tests with the new SDK, then name it there."
    done = subprocess.run([sys.executable, "-c", USE], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
