# Poetry, PDM and Pipenv, which write the lockfiles that the python builder reads.
create() { micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@"; }

create "$1/managers" python=3.13 poetry=2.5.1 pdm=2.26.6
# conda-forge's only Pipenv needs a Python and a setuptools of its own age.
create "$1/pipenv" python=3.9 pipenv=2020.11.15 "setuptools<70"

# The build back end of a Poetry project, as a wheel for the tests' own index.
mkdir "$1/wheels"
cd "$1/managers/lib/python3.13/site-packages"
"$1/managers/bin/python" - "$1/wheels" <<'PYTHON'
import glob, os, sys, zipfile
[info] = glob.glob("poetry_core-*.dist-info")
paths = [path for path in glob.glob("poetry/core/**", recursive=True) if os.path.isfile(path) and "__pycache__" not in path]
paths += [f"{info}/METADATA", f"{info}/WHEEL"]
with zipfile.ZipFile(f"{sys.argv[1]}/{info.removesuffix('.dist-info')}-py3-none-any.whl", "w") as wheel:
    for path in paths:
        wheel.write(path)
    wheel.writestr(f"{info}/RECORD", "".join(f"{path},,\n" for path in [*paths, f"{info}/RECORD"]))
PYTHON
