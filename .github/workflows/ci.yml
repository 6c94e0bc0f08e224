name: Test and publish

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  library:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    env:
      RKSEG_OFFLINE: "1"
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install ".[test]"
      - run: python -m pytest --ignore tests/book

  # The library's tests, at the lowest version of each package that pyproject.toml allows.
  lowest:
    runs-on: ubuntu-latest
    env:
      RKSEG_OFFLINE: "1"
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: grep -oE '[a-z0-9-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' | sort -u > lowest.txt
      - run: python -m pip install --constraint lowest.txt ".[test]"
      - run: python -m pytest --ignore tests/book

  # The environment that conda and Binder build, and a chapter in it.
  conda:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-file: environment.yml
      - run: jupyter execute notebooks/07-threshold-dynamics.ipynb
        shell: bash -el {0} # A login shell has the environment active.

  book:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/cache@v5
        with:
          path: ~/.cache/rkseg
          key: data-${{ hashFiles('rkseg/datasets/*') }}
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap
      - run: make test test-assignments mutations test-no-data
      # The chapters fetch their data sets into the cache. If one falls back on its stand-in, a test
      # fails, and nothing is published.
      - run: make test-book test-browser
        env:
          RKSEG_PUBLISH: "1"
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  publish:
    if: github.event_name == 'push'
    needs: [library, lowest, book]
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    concurrency: pages
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
