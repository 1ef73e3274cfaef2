# Checks every pull request, and saves the report for forks-post.yml.
name: bothways
on: pull_request
jobs:
  review:
    runs-on: ubuntu-latest
    permissions: { contents: read, pull-requests: write }
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: OWNER/bothways@v0.1.0
        with:
          save: ${{ runner.temp }}/report.json
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: bothways
          path: ${{ runner.temp }}/report.json
