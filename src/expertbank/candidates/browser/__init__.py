"""Using the deployed app in Chromium, and recording what it did."""
