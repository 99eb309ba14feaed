name: Review
on: pull_request
permissions:
  contents: read

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - name: Show how the committed metrics differ from the base branch's
        run: ./run dvc metrics diff --md "origin/$GITHUB_BASE_REF" HEAD | tee -a "$GITHUB_STEP_SUMMARY"
        shell: bash
      - name: Test
        run: .ci/run
