name: expertbank
description: Tells you whether a pull request's prompt changes broke anything, with the answers that prove it.
branding:
  icon: check-square
  color: purple

inputs:
  github-token:
    description: Reads the pull request and writes the comment, labels and status.
    default: ${{ github.token }}
  anthropic-api-key:
    description: The key for Claude models.
  anthropic-workspace-id:
    description: The workspace to use, for a key that spans several.
  openai-api-key:
    description: The key for `openai:` models.
  mode:
    description: "`review` or `drill`. `grade` needs a browser, so it has its own action in `grade/`."
    default: review
  pr-number:
    description: The pull request to evaluate, when the event names none.
  model:
    description: The model that answers, as `PROVIDER:ID`. Wins over the settings file.
  judge-model:
    description: The model that judges answers. Wins over the settings file.
  depth:
    description: How hard a review looks for a loss, which is quick, normal or thorough. Wins over the settings file.
  max-cost:
    description: The most that one run may spend, in US dollars. Wins over the settings file.
  time-limit:
    description: Minutes after which the run stops calling models and publishes what it has. Keep it under the job's limit.
  auto-close:
    description: Close the pull request on a confirmed fail.
    default: "false"
  suggest-fix:
    description: On a fail, look for a small fix, test it, and offer it as a suggestion. Nothing is ever pushed.
    default: "false"
  shard:
    description: Do one part of a review, as `I/N`, and post nothing. A later job gives the results to `merge`.
  merge:
    description: A folder of shards' results to merge and publish. No model is called.
  check-name:
    description: The commit status to write. By default, `expertbank/` and the mode.
  assignment:
    description: For `grade`, the assignment's path on the base branch.
  drill:
    description: For `drill`, a drill, or a folder of drills, on the base branch. By default, `drills`.
  cache-dir:
    description: Where model replies are kept. By default, `expertbank-cache` in the runner's temporary folder.
  out-dir:
    description: Where `result.json` and `report.md` go. By default, `expertbank-` and the mode, in the workspace.

outputs:
  verdict:
    description: "`pass`, `fail`, `inconclusive` or `skipped`."
  score:
    description: The score from 0 to 100. Empty when nothing was scored.
  result-path:
    description: The path of `result.json`, from the workspace. Empty when nothing was evaluated.
  cost:
    description: What the model calls cost, in US dollars.

runs:
  using: docker
  image: Dockerfile
