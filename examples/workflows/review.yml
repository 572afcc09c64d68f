name: expertbank

on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review, edited, labeled]
  # For /expertbank commands. Nothing checks out or runs the pull request's code.
  issue_comment: # zizmor: ignore[dangerous-triggers]
    types: [created]
  merge_group:
  workflow_dispatch:
    inputs:
      pr-number:
        description: The pull request's number
        required: true
      mode:
        description: What to do with it
        type: choice
        options: [review, drill]

permissions: {}

jobs:
  expertbank:
    name: expertbank
    # Other labels and comments start no job. An edit does, since the description can announce a change.
    if: >-
      (github.event.action != 'labeled' && github.event_name != 'issue_comment')
      || (github.event.issue.pull_request && startsWith(github.event.comment.body, '/expertbank'))
      || github.event.label.name == 'expertbank:rerun' || github.event.label.name == 'expertbank:accept'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read # the prompts, settings and scenarios
      issues: write # creating the labels; can go once they exist
      pull-requests: write # the comment, labels and closing
      statuses: write # the check expertbank/review
    concurrency:
      # Anyone can comment, so a comment's run has a group of its own and takes no other's place.
      group: ${{ github.workflow }}-${{ github.event.pull_request.number || inputs.pr-number || github.run_id }}
      cancel-in-progress: ${{ github.event.action == 'synchronize' }}
    steps:
      - id: cache
        uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: ${{ runner.temp }}/expertbank-cache
          key: expertbank-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: expertbank-
      - id: expertbank
        uses: OWNER/expertbank@v1
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          time-limit: 25 # minutes; under the job's own, so that there is always a report
          mode: ${{ inputs.mode || 'review' }}
          pr-number: ${{ inputs.pr-number }}
          auto-close: false # true closes a pull request on a confirmed fail
      # Saved after a fail too, so that no reply is paid for twice.
      - if: always() && github.event_name != 'issue_comment' && (steps.expertbank.outputs.verdict != 'skipped' || steps.expertbank.outputs.cost > 0)
        uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: ${{ runner.temp }}/expertbank-cache
          key: ${{ steps.cache.outputs.cache-primary-key }}
