name: eval-action
description: Fails a pull request that makes an LLM feature worse, and only when the drop is real.
branding: {icon: trending-down, color: red}

inputs:
  config:
    description: The evaluation's config.
    default: eval.yaml
  github-token:
    description: The token that reads baselines and posts the comment and the check.
    default: ${{ github.token }}
  baseline:
    description: A results.json to compare with, in place of the one that the action finds.
  name:
    description: Keeps this evaluation's comment, check and baseline apart from others, as matrix legs need.
  comment:
    description: When to post the comment. One of always, on-change and never.
    default: always
  rows:
    description: Set to false to keep the text of rows and answers out of the report.
    default: "true"
  check:
    description: Set to false to create no check run.
    default: "true"
  fail:
    description: Set to false to report a verdict without failing the job.
    default: "true"
  forks:
    description: What to do when a fork or Dependabot needs a key that it lacks. One of fail and skip.
    default: fail
  template:
    description: A MiniJinja template for the report.
  out:
    description: The folder for results.json, report.json and report.md.
    default: .eval
  shard:
    description: Collect only one part of the answers, such as 2/4.
  results:
    description: The shards to merge, as files, folders or globs.

outputs:
  verdict:
    description: One of passed, warning, accepted, no_baseline, failed and incomplete.
  report:
    description: The path of report.json.
  results:
    description: The path of results.json.
  comment-url:
    description: The address of the comment, if one was posted.

runs:
  using: docker
  # A release replaces this with its published image, so that no user compiles anything.
  image: Dockerfile
  args: [github]
