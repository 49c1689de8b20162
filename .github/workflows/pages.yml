name: Publish site

on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      tune:
        description: Your tune's file in this repository, such as my-reel.abc (empty for the bundled tune)
        type: string
      checkpoint:
        description: The model's file (lsr.pt is the bundled one)
        type: string
        default: lsr.pt
      bars:
        description: How many bars
        type: string
        default: "1"
      title:
        description: The page's title (empty for the tune's own)
        type: string
      mp3:
        description: Offer MP3 downloads (about 90 MB for each bar; untick for more than 8 bars)
        type: boolean
        default: true

permissions:
  contents: read

concurrency:
  group: pages

jobs:
  build:
    # In a fork, a push must not replace the owner's site with the bundled tune.
    if: github.event_name == 'workflow_dispatch' || !github.event.repository.fork
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu
      - run: pip install .
      - name: Build
        # Inputs arrive as variables, so that the shell never reads them as code.
        env:
          TUNE: ${{ inputs.tune }}
          CHECKPOINT: ${{ inputs.checkpoint || 'lsr.pt' }}
          BARS: ${{ inputs.bars || '1' }}
          TITLE: ${{ inputs.title }}
          NO_MP3: ${{ github.event_name == 'workflow_dispatch' && !inputs.mp3 && '--no-mp3' || '' }}
        run: >-
          python -m generator build --checkpoint="$CHECKPOINT" --bars="$BARS"
          ${TUNE:+"--input=$TUNE"} ${TITLE:+"--title=$TITLE"} ${NO_MP3:+"$NO_MP3"}
      - uses: actions/upload-pages-artifact@v4
        with:
          path: build

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
