# buildah and a container registry, from Debian. The registry is only unpacked, since installing it starts a service.
apt-get update -qq
command -v buildah >/dev/null || apt-get install -qq -y --no-install-recommends buildah >/dev/null
cd "$1"
apt-get download -qq docker-registry
dpkg-deb --extract docker-registry_*.deb .
rm docker-registry_*.deb
