name: grade

# pull_request_target gives the label's run its secrets when the candidate works in a fork. No step checks out or runs
# the pull request's files. In a public repository, an admin must first allow this event.
on:
  pull_request_target: # zizmor: ignore[dangerous-triggers]
    types: [labeled]
  workflow_dispatch:
    inputs:
      pr-number:
        description: The candidate's pull request
        required: true
      sent:
        description: When they were sent the assignment, like 2026-03-02T09:00Z
      url:
        description: The runtime URL, if the pull request's is wrong or missing
      final:
        description: Final run. An app that still cannot be exercised scores 0
        type: boolean
      rescore:
        description: Set bands yourself, with no new run, like Search=75; Demo=100
      reason:
        description: With rescore, what you saw
      run-id:
        description: With rescore, the number in the address of the run that the scorecard links to

permissions: {}

concurrency:
  # A run for any other label does nothing, and must not take a waiting run's place.
  group: grade-${{ github.event.pull_request.number || inputs.pr-number }}-${{ github.event.label.name }}

jobs:
  # This job opens a stranger's page, so its token can write nothing.
  browse:
    name: browse
    if: (github.event_name == 'workflow_dispatch' && !inputs.rescore) || github.event.label.name == 'expertbank:rerun'
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: read # the assignment and the diff
      pull-requests: read # the description and comments
    outputs:
      result: ${{ steps.grade.outputs.result-path }}
    steps:
      - id: grade
        uses: OWNER/expertbank/grade@v1
        with:
          phase: evaluate
          assignment: assignments/plant-catalogue.md
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          access: ${{ secrets.EXPERTBANK_ACCESS }}
          pr-number: ${{ inputs.pr-number }}
          sent: ${{ inputs.sent }}
          url: ${{ inputs.url }}
          final: ${{ inputs.final }}
      - if: ${{ !cancelled() && steps.grade.outputs.result-path }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: scorecard
          path: expertbank-grade
          overwrite: true

  publish:
    name: publish
    needs: browse
    if: ${{ !cancelled() && needs.browse.outputs.result }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read # the branch's newest commit
      issues: write # creating the labels; can go once they exist
      pull-requests: write # the comment, labels and closing
      statuses: write # the check expertbank/grade
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: scorecard
          path: expertbank-grade
      - uses: OWNER/expertbank/grade@v1
        with:
          phase: publish
          pr-number: ${{ inputs.pr-number }}
          report: comment # summary keeps the scorecard off the pull request
          auto-close: false # true closes the pull request on a Fail

  # In this file, since each workflow keeps a comment of its own.
  rescore:
    name: rescore
    if: inputs.rescore
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      actions: read # the earlier run's scorecard
      contents: read # the branch's newest commit
      issues: write # creating the labels; can go once they exist
      pull-requests: write # the comment and labels
      statuses: write # the check expertbank/grade
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: scorecard
          path: expertbank-grade
          run-id: ${{ inputs.run-id }}
          github-token: ${{ github.token }}
      - id: grade
        uses: OWNER/expertbank/grade@v1
        with:
          pr-number: ${{ inputs.pr-number }}
          rescore: ${{ inputs.rescore }}
          reason: ${{ inputs.reason }}
          report: comment # as in the job above
      - if: ${{ !cancelled() && steps.grade.outputs.result-path }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: scorecard
          path: expertbank-grade
          overwrite: true
