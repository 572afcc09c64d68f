name: drills

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled]
    paths: ["drills/**"]
  workflow_dispatch:
    inputs:
      pr-number:
        description: The pull request's number
        required: true

permissions: {}

jobs:
  feedback:
    name: feedback
    if: github.event.action != 'labeled' || github.event.label.name == 'expertbank:rerun'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read # the drill and the solution
      pull-requests: write # the comment
      statuses: write # the check expertbank/drill
    concurrency:
      group: ${{ github.workflow }}-${{ github.event.pull_request.number || inputs.pr-number }}
      cancel-in-progress: ${{ github.event.action == 'synchronize' }}
    steps:
      - uses: OWNER/expertbank@v1
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          mode: drill
          drill: drills # a folder for each drill, with its drill.md and the solutions
          pr-number: ${{ inputs.pr-number }}
