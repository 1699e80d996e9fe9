# The Node of the runtime that zips are run on.
micromamba create --quiet --yes --prefix "$1/env" --override-channels --channel conda-forge nodejs=22
