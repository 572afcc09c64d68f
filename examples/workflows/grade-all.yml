name: grade all

on:
  workflow_dispatch:
    inputs:
      sent:
        description: When the assignment was sent, if everyone got it together, like 2026-03-02T09:00Z

permissions: {}

concurrency:
  group: grade-all

jobs:
  list:
    name: list
    runs-on: ubuntu-latest
    permissions:
      pull-requests: read # the open pull requests
    outputs:
      numbers: ${{ steps.list.outputs.numbers }}
    steps:
      # A matrix holds 256 jobs. Add --label to gh if the repository has other pull requests too.
      - id: list
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          numbers=$(gh pr list --repo "$GITHUB_REPOSITORY" --draft=false --limit 256 --json number --jq '[.[].number]')
          echo "numbers=$numbers" >> "$GITHUB_OUTPUT"

  # These jobs open strangers' pages, so their token can write nothing.
  browse:
    name: browse
    needs: list
    if: needs.list.outputs.numbers != '[]'
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: read # the assignment and the diff
      pull-requests: read # the description and comments
    strategy:
      fail-fast: false
      max-parallel: 8
      matrix:
        number: ${{ fromJSON(needs.list.outputs.numbers) }}
    steps:
      - id: grade
        uses: OWNER/expertbank/grade@v1
        with:
          phase: evaluate
          assignment: assignments/plant-catalogue.md
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          access: ${{ secrets.EXPERTBANK_ACCESS }}
          pr-number: ${{ matrix.number }}
          sent: ${{ inputs.sent }}
          # The folder is inside the artifact, since a download makes none when it finds only one artifact.
          out-dir: scorecards/${{ matrix.number }}
      - if: ${{ !cancelled() && steps.grade.outputs.result-path }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: scorecard-${{ matrix.number }}
          path: scorecards
          overwrite: true

  rank:
    name: rank
    needs: [list, browse]
    if: ${{ !cancelled() && needs.browse.result != 'skipped' }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: scorecard-*
          merge-multiple: true
          path: scorecards
      - name: Rank the candidates in the job summary
        env:
          NUMBERS: ${{ needs.list.outputs.numbers }}
        run: |
          # Each file is named, so that a candidate whose job broke is listed as left out.
          mapfile -t results < <(jq -r '"scorecards/\(.[])/result.json"' <<< "$NUMBERS")
          status=0
          pipx run --spec git+https://github.com/OWNER/expertbank@v1 expertbank merge "${results[@]}" --out ranking || status=$?
          cat ranking/report.md >> "$GITHUB_STEP_SUMMARY"
          exit "$status"
