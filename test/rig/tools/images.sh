# buildah and a container registry, from Debian. The registry is only unpacked, since installing it starts a service.
if ! command -v buildah >/dev/null; then
  apt-get update -qq && apt-get install -qq -y --no-install-recommends buildah >/dev/null
fi
cd "$1"
apt-get download -qq docker-registry || { apt-get update -qq && apt-get download -qq docker-registry; }
dpkg-deb --extract docker-registry_*.deb .
rm docker-registry_*.deb
