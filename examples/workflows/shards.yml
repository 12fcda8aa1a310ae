# One evaluation across four machines, with one comment.
name: eval
on: {pull_request: {}, merge_group: {}, push: {branches: [main]}}
permissions: {contents: read, actions: read, pull-requests: write, checks: write}
env:
  OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix: {shard: [1, 2, 3, 4]}
    steps:
      - uses: actions/checkout@v6
      - uses: org/eval-action@v1
        # The merge gives the verdict, and asks again for any row that a shard could not reach.
        with: {shard: "${{ matrix.shard }}/4", out: shard, fail: false}
      - uses: actions/upload-artifact@v7
        with: {name: "shard-${{ matrix.shard }}", path: shard/results.json, overwrite: true}

  eval:
    needs: shard
    # A skipped job would satisfy a required check. This one runs, and fails on a missing shard.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v8
        with: {pattern: "shard-*", path: shards}
      - uses: org/eval-action@v1
        with: {results: shards}
