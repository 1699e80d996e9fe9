# The tools of examples/runtimes, besides Maven.
create() { micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@"; }

create "$1/gradle" gradle=9.3.1 openjdk=21
create "$1/dotnet" dotnet-sdk=8.0.408
create "$1/rust" rust=1.96.0
create "$1/ruby" ruby=3.3.6
