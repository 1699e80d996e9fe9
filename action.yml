name: lambda-ship
description: Puts lambda-ship on PATH, and can keep a preview of the code changes in one comment on a pull request.

inputs:
  archive-url:
    description: Where to download a self-contained archive for this runner. Without it, the action builds its own checkout.
  archive-sha256:
    description: The archive's SHA-256. Required with archive-url.
  cache:
    description: Whether to keep the action's own build in the repository's cache.
    default: "true"
  preview:
    description: Whether to run lambda-ship preview, and show it in the job's summary and in a comment.
    default: "false"
  working-directory:
    description: The folder to run the preview in.
    default: .
  config:
    description: The config file, if it is not the nearest lambda-ship.yaml.
  stack:
    description: The stacks to preview, separated by spaces or commas. "*" is all of them.
  var-file:
    description: Where the preview writes a tfvars file to plan with.
  comment-key:
    description: Tells this comment from other previews of the same folder and stacks. Default is the workflow, job and matrix.
  github-token:
    description: The token to comment with. It needs write access to pull requests.
    default: ${{ github.token }}

# Inputs reach the scripts only as variables, never as part of a command.
runs:
  using: composite
  steps:
    - name: Choose what to install
      id: choose
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh" choose
      env:
        INPUT_ARCHIVE_URL: ${{ inputs.archive-url }}
        INPUT_ARCHIVE_SHA256: ${{ inputs.archive-sha256 }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_PREVIEW: ${{ inputs.preview }}

    - name: Restore the build
      id: restore
      if: steps.choose.outputs.cache == 'true'
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.choose.outputs.home }}
        key: ${{ steps.choose.outputs.key }}

    - name: Install lambda-ship
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/install.sh" install
      env:
        INPUT_ARCHIVE_URL: ${{ inputs.archive-url }}
        INPUT_ARCHIVE_SHA256: ${{ inputs.archive-sha256 }}
        INSTALL_HOME: ${{ steps.choose.outputs.home }}

    # Now, and not at the end of the job, when the repository's own code has had the chance to change it.
    - name: Save the build
      if: steps.choose.outputs.cache == 'true' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.choose.outputs.home }}
        key: ${{ steps.choose.outputs.key }}

    - name: Preview
      if: inputs.preview == 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$INSTALL_HOME/runtime/bin/node" "$GITHUB_ACTION_PATH/action/preview.js"'
      env:
        INSTALL_HOME: ${{ steps.choose.outputs.home }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_STACK: ${{ inputs.stack }}
        INPUT_VAR_FILE: ${{ inputs.var-file }}
        INPUT_COMMENT_KEY: ${{ inputs.comment-key }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_MATRIX: ${{ toJSON(matrix) }}
