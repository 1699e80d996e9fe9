# Each Node package manager that is supported, in <name>/node_modules/.bin, and a Node that all of them run on.
micromamba create --quiet --yes --prefix "$1/node24" --override-channels --channel conda-forge nodejs=24

install() {
  mkdir "$1"
  npm install --prefix "$1" --no-audit --no-fund --no-save --loglevel=error --dangerously-allow-all-scripts "$2" >/dev/null
}
install "$1/npm10" npm@10.9.11
install "$1/npm11" npm@11.21.3
install "$1/npm12" npm@12.2.3
install "$1/pnpm9" pnpm@9.15.9
install "$1/pnpm10" pnpm@10.34.10
install "$1/pnpm11" pnpm@11.29.1
install "$1/pnpm12" pnpm@12.31.0
install "$1/yarn1" yarn@1.22.22
install "$1/yarn4" @yarnpkg/cli-dist@4.19.0
install "$1/bun" bun@1.5.0
install "$1/patch-package" patch-package@8.0.1
