#!/bin/sh
# Starts lambda-ship with the Node beside it, from any folder and through any symlink.
self=$0
if [ -L "$self" ]; then self=$(PATH="/usr/bin:/bin:$PATH" readlink -f -- "$self") || exit 1; fi
case $self in /*) ;; *) self=$PWD/$self ;; esac
home=${self%/*}

# Last on PATH, so that builds use this Node and npm only on a machine that has none of its own.
export PATH="${PATH:+$PATH:}$home/runtime/bin"
exec "$home/runtime/bin/node" "$home/bin/lambda-ship.js" "$@"
