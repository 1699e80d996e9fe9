# The newest Node, to run the CLI itself on.
micromamba create --quiet --yes --prefix "$1/env" --override-channels --channel conda-forge nodejs=26.10.0
