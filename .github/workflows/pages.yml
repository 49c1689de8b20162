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
        description: How many bars, or "all" for the whole tune
        type: string
        default: all
      metre:
        description: The metre, such as 3/4 (empty for the tune's own)
        type: string
      key:
        description: The key, such as Dmix (empty for the tune's own)
        type: string
      downbeat:
        description: Quarter notes before the first full bar (empty to let the build find it)
        type: string
      title:
        description: The page's title (empty for the tune's own)
        type: string
      mp3:
        description: Store an MP3 for each cell of the first bar (about 100 MB; the page plays without them)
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
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - name: Build
        # Inputs arrive as variables, so that the shell never reads them as code.
        env:
          TUNE: ${{ inputs.tune }}
          CHECKPOINT: ${{ inputs.checkpoint || 'lsr.pt' }}
          BARS: ${{ inputs.bars || 'all' }}
          METRE: ${{ inputs.metre }}
          KEY: ${{ inputs.key }}
          DOWNBEAT: ${{ inputs.downbeat }}
          TITLE: ${{ inputs.title }}
          NO_MP3: ${{ github.event_name == 'workflow_dispatch' && !inputs.mp3 && '--no-mp3' || '' }}
        # A live site publishes its models' weights, so only the bundled models get one. A file in
        # the repository with a bundled model's name is its owner's own.
        run: |
          live=
          case "$CHECKPOINT" in
            lsr.pt | paper.pt | plain.pt) [ -e "$CHECKPOINT" ] || live=--live ;;
          esac
          latent-pads build --checkpoint="$CHECKPOINT" --bars="$BARS" ${live:+"$live"} \
            ${TUNE:+"--input=$TUNE"} ${METRE:+"--metre=$METRE"} ${KEY:+"--key=$KEY"} \
            ${DOWNBEAT:+"--downbeat=$DOWNBEAT"} ${TITLE:+"--title=$TITLE"} ${NO_MP3:+"$NO_MP3"}
      # The page links to a large table's parts, and a second copy could take the site past 1 GB.
      - run: find build/cells.csv -size +300M -delete
      - uses: actions/upload-pages-artifact@v5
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
        uses: actions/deploy-pages@v5
