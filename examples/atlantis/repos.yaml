# Add this to the server's repos.yaml. The server needs lambda-ship on its PATH: see docs/guides/ci.md.
workflows:
  lambda-ship:
    plan:
      steps:
        # Only the version that saved a plan can read it. Atlantis keeps the project's under a name such as
        # terraform1.9.8, and this step puts it first on PATH under its plain name.
        - env: &project-terraform
            name: PATH
            command: |
              name=${ATLANTIS_TERRAFORM_DISTRIBUTION:-terraform}
              folder=$DIR/.terraform/atlantis-bin
              program=$(command -v "$name$ATLANTIS_TERRAFORM_VERSION" || command -v "$name") &&
                mkdir -p "$folder" && ln -sf "$program" "$folder/$name" && echo "$folder:$PATH"
        - run: lambda-ship build
        - init
        - plan
        - run: lambda-ship check "$PLANFILE"
    apply:
      steps:
        - env: *project-terraform
        - apply
        - run: lambda-ship verify
