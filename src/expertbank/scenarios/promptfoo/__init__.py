"""promptfoo configs as a source of scenarios. The rest of expertbank sees only `source`."""
