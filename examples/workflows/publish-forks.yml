# Posts the report of a fork's or Dependabot's run, which has no token that writes.
# It checks nothing out and runs nothing of the pull request's.
on:
  workflow_run:
    workflows: [eval] # The `name` of your evaluation's workflow.
    types: [completed]
permissions: {actions: read, pull-requests: write, checks: write}

jobs:
  publish:
    runs-on: ubuntu-latest
    steps:
      - uses: org/eval-action@v1 # With the same `config`, `name` and `forks` as there, if you set them.
