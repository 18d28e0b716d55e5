# Collects whatever models.yml plans, records an edition if a result changed, and publishes the site to GitHub Pages.
# Its steps are tested on Linux against a stub, but it has not been run on GitHub.
#
# Set up, in the repository's settings:
# - Pages: choose GitHub Actions as the source.
# - Variables: HYPOCRISY_PACKAGE, a git URL of moral-hypocrisy that ends in a full commit hash, or the path of a wheel
#   in this repository. A clone of moral-hypocrisy itself does not need it.
# - Secrets: OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY. For any other provider, PROVIDER_KEYS, with a
#   line such as XAI_API_KEY=... for each variable that litellm reads.
name: Living report

on:
  push:
    branches: [main]
  # Takes up the runs that stopped at the cap. Each job may spend the cap again.
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:
    inputs:
      max_cost:
        description: Most that this job may spend, in US dollars
        default: "5"
      note:
        description: What is new in this edition

permissions: {}

# Two jobs at once would both pay for the same conversations.
concurrency:
  group: living-report
  cancel-in-progress: false

defaults:
  run:
    shell: bash

jobs:
  update:
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pages: read
    outputs:
      site: ${{ steps.upload.outcome }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # The branch's tip holds the replies of any job that ran while this one waited.
          ref: ${{ github.ref_name }}
          persist-credentials: false
      - name: Check the settings
        env:
          PACKAGE: ${{ vars.HYPOCRISY_PACKAGE }}
        run: |
          if [[ -z $PACKAGE && -f pipeline/cli.py ]]; then
            PACKAGE=.
          elif ! [[ $PACKAGE =~ ^git\+[^[:space:]]+@[0-9a-f]{40}$ || ($PACKAGE == *.whl && -f $PACKAGE) ]]; then
            echo "::error::Under Settings > Secrets and variables > Actions, set the variable HYPOCRISY_PACKAGE to" \
              "git+https://HOST/OWNER/moral-hypocrisy@COMMIT with a full commit hash, or to a wheel in this repository."
            exit 1
          fi
          echo "PACKAGE=$PACKAGE" >> "$GITHUB_ENV"
      # Fails, before any money is spent, if Pages is not set up.
      - id: pages
        uses: actions/configure-pages@45bfe0192ca1faeb007ade9deae92b16b8254a0d # v6.0.0
      - uses: actions/setup-python@6d4fd22b20465ccc0f7354476588e8df7c9ca0e0 # v7.1.0
        with:
          python-version: "3.11"
      - name: Install pinned versions
        id: install
        run: |
          pip install --quiet --constraint .github/constraints.txt uv
          uv pip install --quiet --python python --constraint .github/constraints.txt \
            --build-constraint .github/constraints.txt "$PACKAGE"
          git config user.name "github-actions[bot]"
          git config user.email "github-actions[bot]@users.noreply.github.com"
          # Only the steps that push have GH_TOKEN.
          # shellcheck disable=SC2016
          git config credential.helper '!echo username=x-access-token; echo "password=$GH_TOKEN"; :'
      - name: Fetch the original study
        run: if [[ -d runs/gpt-4-0613 ]]; then hypocrisy fetch; fi
      - name: Collect
        # Leaves time to commit and publish before GitHub ends the job.
        timeout-minutes: 300
        env:
          MAX_COST: ${{ inputs.max_cost || '5' }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          PROVIDER_KEYS: ${{ secrets.PROVIDER_KEYS }}
        run: |
          while IFS= read -r line; do
            if [[ $line =~ ^\ *([A-Z][A-Z0-9_]*)\ *=\ *(.*[^[:space:]]) ]]; then
              echo "::add-mask::${BASH_REMATCH[2]}"
              export "${BASH_REMATCH[1]}=${BASH_REMATCH[2]}"
            elif [[ $line =~ [^[:space:]] ]]; then
              echo "::error::Each line of the secret PROVIDER_KEYS must be of the form NAME=VALUE."
              exit 1
            fi
          done <<< "$PROVIDER_KEYS"
          exec hypocrisy collect --max-cost="$MAX_COST"
      - name: Commit the replies
        id: commit
        if: ${{ always() && steps.install.outcome == 'success' }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          mkdir -p runs
          git add --all runs
          if ! git diff --cached --quiet; then
            git commit --message "Add collected replies"
            git pull --rebase --autostash
            git push
          fi
      - name: Keep the replies, since the push failed
        if: ${{ always() && steps.commit.outcome == 'failure' }}
        uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        with:
          name: runs
          # The fetched replies may not be passed on.
          path: |
            runs
            !runs/gpt-4-0613
            !runs/claude-2.1
            !runs/gemini-pro
      # A run that stopped at the cap is still worth showing.
      - name: Record an edition, and build the site
        id: site
        if: ${{ !cancelled() && steps.commit.outcome == 'success' }}
        env:
          NOTE: ${{ inputs.note }}
          URL: ${{ steps.pages.outputs.base_url }}
        run: |
          hypocrisy release --if-changed --note="$NOTE"
          hypocrisy site --url="$URL"
      - name: Commit the edition
        id: edition
        if: ${{ !cancelled() && steps.site.outcome == 'success' }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          if [[ -n $(git status --porcelain -- editions) ]]; then
            git add editions
            git commit --message "Record an edition"
            git pull --rebase --autostash
            git push
          fi
      - id: upload
        if: ${{ !cancelled() && steps.edition.outcome == 'success' }}
        uses: actions/upload-pages-artifact@184611a949513b20f61dfa428290541c8711cfdf # v5.0.1
        with:
          path: _site

  deploy:
    needs: update
    if: ${{ !cancelled() && needs.update.outputs.site == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@368f82528645a54fb793d4d04e342629a3f51346 # v5.0.1
