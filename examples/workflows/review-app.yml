name: expertbank

# For a repository whose settings declare an app. The first job runs the pull request's code and cannot write. The
# second can write and runs none of it. Never add pull_request_target here.
on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review, edited, labeled]
  # These two start only the second job, which checks nothing out.
  issue_comment: # zizmor: ignore[dangerous-triggers]
    types: [created]
  merge_group:

permissions: {}

concurrency:
  # A run for any other label does nothing, and must not take a waiting run's place.
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}-${{ github.event.label.name }}
  cancel-in-progress: ${{ github.event.action == 'synchronize' }}

jobs:
  evaluate:
    name: evaluate
    if: >-
      github.event_name == 'pull_request'
      && (github.event.action != 'labeled' || github.event.label.name == 'expertbank:rerun')
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read # the checkout
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - run: pipx install "expertbank[openai] @ git+https://github.com/OWNER/expertbank@v1"
      # Set up your toolchain and install your app's packages here, as your tests do.
      - id: cache
        uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: ${{ runner.temp }}/expertbank-cache
          key: expertbank-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: expertbank-
      - name: Review
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }} # and whatever else your app needs
          BASE: origin/${{ github.base_ref }}
          TITLE: ${{ github.event.pull_request.title }}
          BODY: ${{ github.event.pull_request.body }}
          FRESH: ${{ github.event.action == 'labeled' }}
        run: |
          cache=(--cache-dir "$RUNNER_TEMP/expertbank-cache")
          if [ "$FRESH" = true ]; then cache=(--no-cache); fi
          # The second job gives the verdict, so only bad usage fails this one.
          expertbank review --base "$BASE" --head HEAD --intent "$TITLE"$'\n\n'"$BODY" "${cache[@]}" \
            --time-limit 45 --shard 1/1 --out "$RUNNER_TEMP/review" || [ $? -ne 2 ]
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: review
          path: ${{ runner.temp }}/review
          overwrite: true
      - if: always()
        uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: ${{ runner.temp }}/expertbank-cache
          key: ${{ steps.cache.outputs.cache-primary-key }}

  # Runs when the first job has failed too, to say so.
  publish:
    name: publish
    needs: evaluate
    if: >-
      !cancelled() && (needs.evaluate.result != 'skipped' || github.event_name == 'merge_group'
      || github.event.label.name == 'expertbank:accept'
      || (github.event.issue.pull_request && startsWith(github.event.comment.body, '/expertbank accept')))
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read # the branch's newest commit
      issues: write # creating the labels; can go once they exist
      pull-requests: write # the comment, labels and closing
      statuses: write # the check expertbank/review
    steps:
      - if: needs.evaluate.result != 'skipped'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: review
          path: shards
      - uses: OWNER/expertbank@v1
        with:
          merge: ${{ github.event_name == 'pull_request' && 'shards' || '' }}
          # For a merge queue, where prompts that others have changed too are reviewed again.
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          time-limit: 15 # minutes; under the job's own, so that there is always a status
          auto-close: false # true closes a pull request on a confirmed fail
