name: expertbank grade
description: Uses a candidate's deployed app in a real browser, and posts a scorecard that cites what it saw.
branding:
  icon: check-square
  color: purple

inputs:
  assignment:
    description: The assignment's path on the base branch. Needed unless `phase` is `publish` or `rescore` is set.
  pr-number:
    description: The candidate's pull request, when the event names none.
  github-token:
    description: Reads the pull request and, unless `phase` is `evaluate`, writes the comment, labels and status.
    default: ${{ github.token }}
  anthropic-api-key:
    description: The key for Claude models. With no key, what needs a model is left unscored.
  anthropic-workspace-id:
    description: The workspace to use, for a key that spans several.
  openai-api-key:
    description: The key for `openai:` models.
  model:
    description: The model that drives, as `PROVIDER:ID`. Wins over the settings file.
  judge-model:
    description: The model that judges. By default, the one that drives.
  max-cost:
    description: The most that one run may spend, in US dollars. Wins over the settings file.
  phase:
    description: "`evaluate` browses and writes nothing to GitHub, `publish` posts its result, and `both` does both."
    default: both
  report:
    description: "`comment`, or `summary` to keep the scorecard and its verdict off the pull request."
    default: comment
  sent:
    description: When this candidate was sent the assignment, like 2026-03-02T09:00Z.
  final:
    description: The operator's answer. In a dispatched run, an app that cannot be exercised then scores 0.
    default: "false"
  url:
    description: The runtime URL, in place of the one found in the pull request.
  demo:
    description: The demo's URL, in place of the one found in the pull request.
  access:
    description: Logins, API headers or saved browser states as YAML, each for one pull request and origin. Pass a secret.
  resolve:
    description: Private hosts to admit, each as HOST=ADDRESS.
  cold-start:
    description: Seconds to wait for a sleeping app. Wins over the assignment.
  rescore:
    description: In a dispatched run, bands to set on the scorecard in `out-dir`, as NAME=BAND with semicolons between.
  reason:
    description: What the operator saw. Needed with `rescore`, and shown on the scorecard.
  auto-close:
    description: Close the pull request on a Fail.
    default: "false"
  check-name:
    description: The commit status to write. By default, `expertbank/grade`.
  cache-dir:
    description: Where model replies are kept. By default, `expertbank-cache` in the runner's temporary folder.
  out-dir:
    description: Where the result and the reports go. By default, `expertbank-grade` in the workspace.
  mode:
    description: Leave this as it is.
    default: grade

outputs:
  verdict:
    description: "`pass`, `partial-pass`, `fail`, `inconclusive` or `skipped`."
  score:
    description: The points earned, from 0 to 100. Empty when there is no score.
  needs-operator:
    description: "`true` when the run waits for the operator's answer."
  result-path:
    description: The path of `result.json`, from the workspace. `report.html` is beside it.
  cost:
    description: What the model calls cost, in US dollars.

runs:
  using: docker
  # The build context is the Dockerfile's own folder, so it stands at the top of the repository.
  image: ../grade.Dockerfile
