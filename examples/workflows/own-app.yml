# An app that needs the job's Python, as a `command` target.
name: eval
on: {pull_request: {}, merge_group: {}, push: {branches: [main]}}
permissions: {contents: read, actions: read, pull-requests: write, checks: write}

jobs:
  eval:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with: {python-version: "3.13"}
      - run: pip install -r requirements.txt
      - uses: org/eval-action/native@v1
        env: {OPENAI_API_KEY: "${{ secrets.OPENAI_API_KEY }}"}
