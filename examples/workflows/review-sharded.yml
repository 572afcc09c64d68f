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

permissions: {}

concurrency:
  # A run for any other label does nothing, and must not take a waiting run's place.
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || inputs.pr-number || github.run_id }}-${{ github.event.label.name }}
  cancel-in-progress: ${{ github.event.action == 'synchronize' }}

jobs:
  shard:
    name: shard
    if: >-
      (github.event.action != 'labeled' && github.event_name != 'issue_comment')
      || (github.event.issue.pull_request && startsWith(github.event.comment.body, '/expertbank'))
      || github.event.label.name == 'expertbank:rerun'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read # the prompts, settings and scenarios
      pull-requests: read # the list of changed files
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - id: cache
        uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: ${{ runner.temp }}/expertbank-cache
          key: expertbank-shard-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: expertbank-shard-${{ matrix.shard }}-
      - id: expertbank
        uses: OWNER/expertbank@v1
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          time-limit: 55 # minutes; under the job's own, so that there is always a report
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          pr-number: ${{ inputs.pr-number }}
      - if: ${{ !cancelled() && steps.expertbank.outputs.result-path }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ steps.expertbank.outputs.result-path }}
          overwrite: true
      - if: always() && github.event_name != 'issue_comment' && (steps.expertbank.outputs.verdict != 'skipped' || steps.expertbank.outputs.cost > 0)
        uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: ${{ runner.temp }}/expertbank-cache
          key: ${{ steps.cache.outputs.cache-primary-key }}

  # Runs when a shard has failed too, to say so.
  merge:
    name: merge
    needs: shard
    if: ${{ !cancelled() && (needs.shard.result != 'skipped' || github.event.label.name == 'expertbank:accept') }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read # the branch's newest commit
      issues: write # creating the labels; can go once they exist
      pull-requests: write # the comment, labels and closing
      statuses: write # the check expertbank/review
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: shard-*
          path: shards
      - uses: OWNER/expertbank@v1
        with:
          merge: shards
          pr-number: ${{ inputs.pr-number }}
          auto-close: false # true closes a pull request on a confirmed fail
